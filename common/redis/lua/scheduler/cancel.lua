-- Marks a job as cancelled, unless it is too late. The cancel job is answered when its target ends,
-- because only then is it known whether the target was, say, a resend of something already done.
local term, entry, reply_to, id, yes, no, target, target_token, tenant = unpack(ARGV, 2)

if not leads(term) then
  return nil
end
local record = load_record('attempts', target)
local finished = not record and target_token ~= ''
record = record or {}
if finished or (record.committing and not record.cancel) then
  answer_cancel(entry, reply_to, id, no, tenant)
elseif not record.cancel then
  record.cancel = { entry = entry, reply_to = reply_to, id = id, yes = yes, no = no }
  if record.node then
    local message = cmsgpack.pack({ kind = 'cancel', token = record.token })
    local key = prefix .. 'node:' .. record.node
    table.insert(record.messages, call('XADD', key, '*', 'message', message))
  end
  save_record('attempts', target, record)
elseif record.cancel.entry ~= entry then
  answer_cancel(entry, reply_to, id, yes, tenant)
end
return 1
