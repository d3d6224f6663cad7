# Loaded ahead of a run's program, in a Ruby that was started without RubyGems.

# Only marks the error: Ruby reports it when it parses the program in its turn.
verbose, $VERBOSE = $VERBOSE, nil
begin
  RubyVM::InstructionSequence.compile_file($0)
rescue SyntaxError
  File.write("/run/job/compile_error", "")
ensure
  $VERBOSE = verbose
end

# Part of the standard library (matrix, prime, rexml, minitest) is packaged as gems. The workspace
# comes last, so that a csv.rb there does not hide the library.
$LOAD_PATH.concat(Dir["/usr/{lib/ruby/gems,share/rubygems-integration}/*/gems/*/lib"])
$LOAD_PATH << "/sandbox"

autoload :Gem, "rubygems"
autoload :RbConfig, "rbconfig"
autoload :Monitor, "monitor"
autoload :MonitorMixin, "monitor"

module Kernel
  private def gem(...)
    Kernel.remove_method(:gem)
    require "rubygems"
    gem(...)
  end
end

at_exit { require "did_you_mean" if $!.is_a?(NameError) || $!.is_a?(KeyError) }

# A snippet is kept outside the workspace, but finds files as if it were in it.
if $0.start_with?("/run/job/")
  snippet = $0.dup
  folder_of = lambda do |caller|
    path = caller.absolute_path || caller.path
    path == snippet ? "/sandbox" : File.dirname(path)
  end
  Object.class_eval do
    private define_method(:__dir__) { folder_of.call(caller_locations(1, 1).first) }
    private define_method(:require_relative) { |name|
      require File.expand_path(name, folder_of.call(caller_locations(1, 1).first))
    }
  end
end
