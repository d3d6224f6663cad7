-- Ends a job that no node holds: with a result, a dead letter, or both.
local term, entry, reply_to, id, event, status, dead_reason, bytes = unpack(ARGV, 2)

if not leads(term) then
  return nil
end
if answer(entry, reply_to, id, event) and dead_reason ~= '' then
  bury(entry, dead_reason, 'bytes', bytes)
end
local record = load_record('attempts', entry)
if record then
  retire(entry, record, status == 'cancelled')
end
return 1
