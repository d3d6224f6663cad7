args <- commandArgs(trailingOnly = TRUE)
mode <- args[1]
cat("Maß 東")
if (mode == "copy") {
  writeLines(paste0("Maß 東: ", readLines("Größe 京.txt")), "Maß 東.txt")
  writeLines(paste0("[", args[-1], "]", collapse = ""))
  input <- file("stdin")
  writeLines(readLines(input))
  close(input)
  writeLines(format(.POSIXct(1700000000), "%H:%M"))
} else if (mode == "fail") {
  message("kaputt 東")
  quit(status = 3)
} else if (mode == "spin") {
  file.create("started")
  repeat {}
} else if (mode == "hoard") {
  blocks <- lapply(1:256, function(i) rep(i + 0.5, 2^20))
  print(length(blocks))
}
