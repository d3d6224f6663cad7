-- Registers a node. Its predecessor, if any, is known to be dead: a lock allows one node of a name
-- on a machine. Returns the server's eviction policy, or `needs_gvisor` if the node's isolation is
-- weaker than the scheduler asks for.
local node, lease_ms, description, memory = unpack(ARGV, 2)

local _, policy = memory_info(memory)
if policy ~= 'noeviction' then
  return policy
end
local member = cmsgpack.unpack(description)
if not member.gvisor and call('HGET', prefix .. 'config', 'isolation') == 'gvisor' then
  return 'needs_gvisor'
end
for other, known in pairs(all_records('nodes')) do
  if other ~= node and known.name == member.name and known.machine == member.machine then
    remove_node(other, 'its node started again')
  end
end
member.since = now
call('HDEL', STATS .. ':lost', member.name)
save_record('nodes', node, member)
call('ZADD', prefix .. 'leases', decimal(now + lease_ms), node)
signal({ kind = 'node', node = node, member = member })
return policy
