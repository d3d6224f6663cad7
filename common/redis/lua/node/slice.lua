-- Returns a part of a job's payload, for a node that Redis will not send all of it. Returns nil if
-- the entry has gone.
local entry, offset, length = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])

local found = call('XRANGE', prefix .. 'jobs', entry, entry)[1]
local fields = found and found[2] or {}
for i = 1, #fields, 2 do
  if fields[i] == 'job' then
    return fields[i + 1]:sub(offset + 1, offset + length)
  end
end
return nil
