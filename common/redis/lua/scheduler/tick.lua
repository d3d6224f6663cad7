-- Renews the scheduler's lease, removes nodes whose lease ran out, and drops old replies.
-- Returns nil to a scheduler that no longer leads.
local term, lease_ms, reap, signals_read, reply_ttl_ms, reply_bytes, dead_letters, queue_stats =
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
put_off_survey()
if queue_stats ~= '' then
  call('SET', STATS .. ':queue', queue_stats)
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

local allowance, cutoff = 2000, now - reply_ttl_ms

-- Returns the bytes freed, and the time of the oldest entry that stays, if any does.
local function expire(ledger)
  local freed = 0
  while true do
    local line, size, made = take_oldest(ledger, allowance > 0 and cutoff or 0)
    if not line then
      return freed, made
    end
    drop(line)
    freed, allowance = freed + size, allowance - 1
  end
end

for _, kind in ipairs(KINDS) do
  expire(kind)
  while allowance > 0 and drop_spared(kind, math.max(cutoff, now - SPARED_MS)) do
    allowance = allowance - 1
  end
end
local due = redis.pcall('ZRANGE', LEDGER .. 'ages', '-inf', '(' .. decimal(cutoff), 'BYSCORE',
  'LIMIT', 0, allowance)
for _, ledger in ipairs(due) do
  if allowance <= 0 then
    break
  end
  local freed, oldest = expire(ledger)
  discharge(ledger:match(':(.*)'), freed)
  if oldest then
    call('ZADD', LEDGER .. 'ages', oldest, ledger)
  else
    call('ZREM', LEDGER .. 'ages', ledger)
  end
end
local crowded = make_room(call('INCRBY', LEDGER .. 'bytes', 0), tonumber(reply_bytes))

return cmsgpack.pack({
  now = now,
  maxmemory = (memory_info()),
  explain_actions = call('HGET', prefix .. 'config', 'explain_actions') or nil,
  more = allowance == 0 or crowded,
})
