-- Records how full a node finds the store. A node that is new forgets those that have gone silent.
local name, report = ARGV[2], cmsgpack.unpack(ARGV[3])

report.time_ms = now
if call('HSET', STATS .. ':store', name, cmsgpack.pack(report)) == 1 then
  for other, known in pairs(all_records('stats:store')) do
    if now - known.time_ms > LOST_MS then
      call('HDEL', STATS .. ':store', other)
    end
  end
end
return 1
