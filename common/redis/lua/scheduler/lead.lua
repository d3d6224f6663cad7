-- Takes the scheduler's lease if it is free or this scheduler's own. Returns a msgpack map: with
-- `leads`, it is all the state that the jobs stream does not hold.
local scheduler, term, lease_ms, memory, isolation = unpack(ARGV, 2)

local maxmemory, policy = memory_info(memory)
local holder = call('GET', prefix .. 'scheduler')
if policy ~= 'noeviction' or (holder and holder:sub(1, #scheduler) ~= scheduler) then
  return cmsgpack.pack({ policy = policy })
end
call('SET', prefix .. 'scheduler', term, 'PX', lease_ms)
-- A node that joined before the pool asked for gVisor is refused when it joins again.
for node, member in pairs(all_records('nodes')) do
  if isolation == 'gvisor' and not member.gvisor then
    remove_node(node, 'its node does not use gVisor')
  end
end
call('DEL', prefix .. 'signals')
call('HSET', prefix .. 'config', 'maxmemory', decimal(maxmemory), 'isolation', isolation)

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
