-- A node gives an attempt back, because its worker died, hung or could not go on.
local entry, token, reason = unpack(ARGV, 2)

local record = held_attempt(entry, token)
if record then
  release(entry, record, reason)
end
return 1
