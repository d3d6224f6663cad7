-- Extends a node's lease. A draining node gets no more jobs, and leaves once it holds none.
-- Returns 0 if the node is not a member (any more), and 1 otherwise.
local node, lease_ms, draining = unpack(ARGV, 2)

local member = load_record('nodes', node)
if not member then
  return 0
end
if draining == '1' and call('XLEN', prefix .. 'node:' .. node) == 0 then
  remove_node(node, 'its node left')
  return 0
end
if draining == '1' and not member.draining then
  member.draining = true
  save_record('nodes', node, member)
  signal({ kind = 'node', node = node, member = member })
end
survey_if_due()
call('ZADD', prefix .. 'leases', decimal(now + lease_ms), node)
return 1
