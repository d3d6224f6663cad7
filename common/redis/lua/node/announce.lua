-- Publishes a `started` or `output` event. Returns 0 if the token has been revoked.
local entry, token, event, kind, worker = unpack(ARGV, 2)

local record = held_attempt(entry, token)
if not record then
  return 0
end
if kind == 'started' then
  record.worker = tonumber(worker)
  save_record('attempts', entry, record)
end
publish(record.job.tenant, record.job.reply_to, record.job.id, event, kind == 'output')
return 1
