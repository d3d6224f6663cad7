-- Says where the usage of the last days is, as a msgpack map; ops/command/snapshot/usage_report.c
-- decodes it. The caller reads those hashes: passing them through Lua would hold every job up.
local today = math.floor(now / DAY_MS)
local keys = {}
for ago = 0, math.min(tonumber(ARGV[2]) - 1, USAGE_DAYS) do
  keys[#keys + 1] = USAGE .. decimal(today - ago)
end
return cmsgpack.pack({ today = today, keys = keys, kept_days = USAGE_DAYS,
  most_tenants = USAGE_TENANTS })
