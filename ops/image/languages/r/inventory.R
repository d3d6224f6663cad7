# Prints R's entry for image.json: the recommended packages, and those named in lower case.
installed <- installed.packages(noCache = TRUE)
named <- tolower(rownames(installed)) %in% commandArgs(TRUE)
versions <- installed[named | installed[, "Priority"] %in% "recommended", "Version"]
libraries <- paste(sprintf('"%s": "%s"', names(versions), versions), collapse = ", ")
cat(sprintf('{"version": "%s", "libraries": {%s}}\n', getRversion(), libraries))
