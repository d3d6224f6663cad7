# Prints R's entry for image.json.
versions <- installed.packages(priority = "recommended", noCache = TRUE)[, "Version"]
libraries <- paste(sprintf('"%s": "%s"', names(versions), versions), collapse = ", ")
cat(sprintf('{"version": "%s", "libraries": {%s}}\n', getRversion(), libraries))
