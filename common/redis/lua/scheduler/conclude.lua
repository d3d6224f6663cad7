-- Ends a job that no node holds: with a result, a dead letter, or both. `packed` describes the
-- job and its outcome in one map.
local term, entry, reply_to, id, event, packed, dead_reason, bytes = unpack(ARGV, 2)

if not leads(term) then
  return nil
end
local summary = cmsgpack.unpack(packed)
local first = answer(entry, reply_to, id, event, summary.tenant)
if first and summary.status then
  count_result(summary, summary)
end
if first and dead_reason ~= '' then
  bury(entry, dead_reason, 'bytes', bytes)
end
local record = load_record('attempts', entry)
if record then
  withdraw_messages(record)
  call('HDEL', prefix .. 'attempts', entry)
  answer_waiting_cancel(record, summary.status == 'cancelled', summary.tenant)
end
return 1
