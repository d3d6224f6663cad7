"""R: charts with no display, parse errors, arguments and input."""

import pytest

from support import changes, outcome
from support.timeouts import time_out


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("png(); barplot(1:3)", "Rplot001.png"),
        ("hist(c(1, 2, 2, 3))", "figure_1.png"),
        ("par(mfrow = c(1, 2)); png('東.png'); plot(1); dev.off()", "東.png"),
        ("lattice::xyplot(mpg ~ wt, mtcars)", "figure_1.png"),
    ],
)
def test_a_plot_leaves_one_png(chat, code, path):
    result = chat.run(code, "r")
    assert (result["stderr"], changes(result)) == ("", {path: "created"})
    assert chat.download(path).startswith(b"\x89PNG")


def test_later_plots_do_not_replace_earlier_ones(chat):
    assert set(changes(chat.run("plot(1); plot(2)", "r"))) == {"figure_1.png", "figure_2.png"}
    assert changes(chat.shell("Rscript -e 'plot(3)'")) == {"figure_2_1.png": "created"}


def test_cjk_labels_are_drawn(chat):
    # A missing glyph is drawn as a box of hex digits, which leaves no such text in a PDF.
    result = chat.run('cairo_pdf("a.pdf"); plot(1, main = "売上销售매출")', "r")
    assert result["stderr"] == ""
    assert "売上销售매출" in "".join(chat.output("pdftotext a.pdf -", "shell").split())


@pytest.mark.parametrize("mistake", ["x <- c(1))", r'x <- "\d"'])
def test_a_parse_error_stops_the_program_before_it_starts(chat, mistake):
    result = chat.run(f'cat("begun")\n{mistake}\ncat(3)\n', "r", path="sums.R")
    assert (outcome(result)[1], result["stdout"]) == ("compile_error", "")
    assert "sums.R:2" in result["stderr"]


def test_an_error_while_running_keeps_the_output_and_the_chart(chat):
    result = chat.run('cat("begun"); plot(1); stop("no data")', "r")
    assert (outcome(result)[1], result["stdout"]) == ("nonzero_exit", "begun")
    assert "no data" in result["stderr"]
    assert chat.download("figure_1.png").startswith(b"\x89PNG")


def test_arguments_input_and_local_files(chat):
    chat.upload({"show.R": 'show <- function(...) cat(..., sep = "|")'})
    code = 'source("show.R"); show(commandArgs(TRUE), readLines(file("stdin")))'
    args = ["Maß 東", "-e", "--version", "-g", "x"]
    output = chat.output(code, "r", path="my 東.R", args=args, stdin="a\n東\n")
    assert output == "|".join([*args, "a", "東"])


def test_output_survives_a_timeout(chat):
    code = 'cat("Maß 東"); invisible(file.create("started")); repeat {}'
    assert time_out(chat, code, "r", 1000).result["stdout"] == "Maß 東"


@pytest.mark.parametrize(
    "code",
    [
        """
        setClass("Box", representation(n = "numeric"))
        invisible(setMethod("show", "Box", function(object) cat(object@n)))
        new("Box", n = 2)
        """,
        """
        Box <- setRefClass("Box", fields = list(n = "numeric"), methods = list(get = function() n))
        cat(Box$new(n = 2)$get())
        """,
        'library(stats4); cat(is(1, "numeric") + isGeneric("coef"))',
        'cat(sum(as(Matrix::Diagonal(2), "matrix")))',
    ],
    ids=["S4", "reference class", "attached package", "namespace"],
)
def test_the_methods_package_is_there_when_it_is_used(chat, code):
    result = chat.run(code, "r")
    assert (result["stdout"], result["stderr"]) == ("2", "")


def test_the_tidyverse_reads_reshapes_and_draws(chat):
    code = """
        suppressMessages(library(tidyverse))
        writexl::write_xlsx(read_csv(I("k,a,b\\nx,1,2\\nx,3,4"), show_col_types = FALSE), "a.xlsx")
        openxlsx::write.xlsx(readxl::read_excel("a.xlsx"), "b.xlsx")
        sums <- readxl::read_excel("b.xlsx") |> pivot_longer(a:b) |> count(name, wt = value)
        cat(jsonlite::toJSON(sums), str_to_upper("ä"), month(ymd("2031-03-01")))
        ggplot(sums, aes(fct_rev(name), n)) + geom_col()
    """
    result = chat.run(code, "r")
    assert result["stdout"] == '[{"name":"a","n":4},{"name":"b","n":6}] Ä 3', result["stderr"]
    assert {file["path"] for file in result["files"]} == {"a.xlsx", "b.xlsx", "figure_1.png"}
