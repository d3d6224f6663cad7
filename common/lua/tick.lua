-- Renews the scheduler's lease, removes nodes whose lease ran out, and drops old replies.
-- Returns nil to a scheduler that no longer leads.
local term, lease_ms, reap, signals_read, reply_ttl_ms, reply_bytes, dead_letters, census =
  unpack(ARGV, 2)

local function note_lost_node(member)
  for name, lost in pairs(all_records('stats:lost')) do
    if now - lost.since > LOST_MS then
      call('HDEL', STATS .. ':lost', name)
    end
  end
  member.since = now
  save_record('stats:lost', member.name, member)
  call('PEXPIRE', STATS .. ':lost', LOST_MS)
  count(STATS, 'nodes_lost')
end

if not leads(term) then
  return nil
end
call('PEXPIRE', prefix .. 'scheduler', lease_ms)
call('HSET', prefix .. 'config', 'reply_ttl_ms', reply_ttl_ms, 'reply_bytes', reply_bytes,
  'dead_letters', dead_letters)
call('XTRIM', prefix .. 'signals', 'MINID', signals_read)
if census ~= '' then
  call('SET', STATS .. ':queue', census)
end

if reap == '1' then
  for _, node in ipairs(call('ZRANGEBYSCORE', prefix .. 'leases', '-inf', decimal(now))) do
    local member = load_record('nodes', node)
    if member then
      note_lost_node(member)
    end
    remove_node(node, 'its node lost its lease')
  end
end

local allowance = 5000
for _, ledger in ipairs(LEDGERS) do
  while allowance > 0 and drop_oldest(ledger, now - reply_ttl_ms) do
    allowance = allowance - 1
  end
end

return cmsgpack.pack({
  now = now,
  maxmemory = (memory_info()),
  explain_actions = call('HGET', prefix .. 'config', 'explain_actions') or nil,
  more = allowance == 0,
})
