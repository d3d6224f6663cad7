-- Takes the scheduler's lease if it is free or this scheduler's own. Returns a msgpack map: with
-- `leads`, it is all the state that the jobs stream does not hold.
local scheduler, term, lease_ms, memory = unpack(ARGV, 2)

local maxmemory, policy = memory_info(memory)
local holder = call('GET', prefix .. 'scheduler')
if policy ~= 'noeviction' or (holder and holder:sub(1, #scheduler) ~= scheduler) then
  return cmsgpack.pack({ policy = policy })
end
call('SET', prefix .. 'scheduler', term, 'PX', lease_ms)
call('DEL', prefix .. 'signals')
call('HSET', prefix .. 'config', 'maxmemory', decimal(maxmemory))

return cmsgpack.pack({
  leads = true,
  policy = policy,
  maxmemory = maxmemory,
  now = now,
  explain_actions = call('HGET', prefix .. 'config', 'explain_actions') or nil,
  accepted = call('GET', prefix .. 'accepted') or '0-0',
  nodes = all_records('nodes'),
  attempts = all_records('attempts'),
})
