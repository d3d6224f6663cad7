mode, *words = ARGV
print "Maß 東"
case mode
when "copy"
  File.write("Maß 東.txt", "Maß 東: " + File.read("Größe 京.txt"))
  puts words.map { |word| "[#{word}]" }.join
  print $stdin.read
  puts Time.at(1_700_000_000).strftime("%H:%M")
when "fail"
  warn "kaputt 東"
  exit 3
when "spin"
  File.write("started", "")
  loop {}
when "hoard"
  puts Array.new(256) { "x" * (8 << 20) }.size
end
