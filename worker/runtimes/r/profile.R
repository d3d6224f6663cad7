# The site profile of every R in a cell.

# A plot with no device open becomes figure_1.png, figure_2.png and so on. A device cannot skip
# numbers, so where those exist it takes the first free series of figure_2_1.png, figure_3_1.png...
options(bitmapType = "cairo", device = function(width = 7, height = 5, ...) {
    prefix <- "figure_"
    series <- 1
    while (length(list.files(pattern = paste0("^", prefix, "[0-9]+\\.png$")))) {
        series <- series + 1
        prefix <- paste0("figure_", series, "_")
    }
    folder <- gsub("%", "%%", getwd(), fixed = TRUE)
    grDevices::png(file.path(folder, paste0(prefix, "%d.png")), width, height, "in", res = 120)
})

# The launcher leaves out the methods package, the slowest part of start-up. The first use of one of
# its names attaches it in its usual place, behind every other package.
if (nzchar(Sys.getenv("SANDPOOL_R_PROGRAM"))) local({
    Sys.unsetenv("R_DEFAULT_PACKAGES")
    defer <- function(name) delayedAssign(name, assign.env = .AutoloadEnv, {
        library("methods", pos = "Autoloads", warn.conflicts = FALSE)
        getExportedValue("methods", name)
    })
    exports <- readRDS(file.path(.Library, "methods", "Meta", "nsInfo.rds"))$exports
    invisible(lapply(exports, defer))
})

# R parses as it goes, so a syntax error would otherwise show only after half the program has run.
local({
    program <- Sys.getenv("SANDPOOL_R_PROGRAM")
    Sys.unsetenv("SANDPOOL_R_PROGRAM")

    complaint <- function(...) {
        tryCatch({
            suppressWarnings(parse(..., keep.source = FALSE))
            NULL
        }, error = conditionMessage)
    }

    # Some messages, such as that of a bad escape, have no position: bisect for it.
    line_of <- function(text) {
        lines <- readLines(program, warn = FALSE)
        low <- 1L
        high <- length(lines)
        while (low < high) {
            middle <- (low + high) %/% 2L
            found <- identical(complaint(text = lines[seq_len(middle)]), text)
            if (found) high <- middle else low <- middle + 1L
        }
        low
    }

    text <- if (nzchar(program)) complaint(program)
    if (!is.null(text)) {
        place <- if (!startsWith(text, program)) paste0(program, ":", line_of(text), ": ")
        message("Error: ", place, text)
        file.create("/run/job/compile_error")
        quit("no", status = 1)
    }
})
