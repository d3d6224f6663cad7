"""Ruby: output, syntax errors, local files and the standard library."""

import pytest

from support import outcome
from support.timeouts import time_out

LIBRARIES = """
    csv json yaml set date time bigdecimal erb digest zlib tempfile fileutils logger open3 optparse
    ostruct securerandom net/http matrix prime rexml/document
"""


def test_output_survives_a_timeout(chat):
    code = 'print "Maß 東"; File.write("started", ""); loop {}'
    assert time_out(chat, code, "ruby").result["stdout"] == "Maß 東"


def test_a_syntax_error_is_a_compile_error(chat):
    result = chat.run("puts 1\nputs(2))\n", "ruby", path="sums.rb")
    assert (outcome(result)[1], result["stdout"]) == ("compile_error", "")
    assert result["stderr"].count("sums.rb:2: syntax error") == 1


def test_a_syntax_error_met_while_running_is_not(chat):
    result = chat.run('puts 1; eval "2)"', "ruby")
    assert (outcome(result)[1], result["stdout"]) == ("nonzero_exit", "1\n")


def test_a_misspelt_name_gets_its_line_and_a_suggestion(chat):
    errors = chat.run("total = 1\nputs totl\n", "ruby")["stderr"]
    assert errors.startswith("/run/job/snippet.rb:2:")
    assert "Did you mean?  total" in errors


@pytest.mark.parametrize("fields", [{}, {"path": "main.rb"}])
def test_local_files_are_required(chat, fields):
    chat.upload({"lib/a.rb": 'require_relative "b"', "lib/b.rb": "B = __dir__", "c.rb": "C = 3"})
    code = 'require_relative "lib/a"; require "c"; puts B, C, __dir__ if __FILE__ == $0'
    assert chat.output(code, "ruby", **fields) == "/sandbox/lib\n3\n/sandbox\n"


def test_the_standard_library_loads(chat):
    code = f"""
        %w[{LIBRARIES}].each {{ |name| require name }}
        puts CSV.parse("Maß,東").to_json, Prime.first(3).sum, Matrix[[2]].det
    """
    assert chat.output(code, "ruby") == '[["Maß","東"]]\n10\n2\n'


def test_rubygems_loads_on_demand(chat):
    assert chat.output('p Gem::Version.new("1.10") > Gem::Version.new("1.9")', "ruby") == "true\n"
    code = """
        gem "minitest"
        require "minitest/autorun"
        class Sums < Minitest::Test
          def test_sum = assert_equal(2, 1 + 1)
        end
    """
    assert "1 runs, 1 assertions, 0 failures" in chat.output(code, "ruby")
