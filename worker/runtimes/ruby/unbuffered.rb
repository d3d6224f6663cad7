# Loaded into every Ruby through RUBYOPT: what was printed before a kill must be in the pipe.
$stdout.sync = true
