-- Publishes an attempt's result and deletes the job. Returns 0 if the token has been revoked.
local entry, token, event, packed = unpack(ARGV, 2)

local record = held_attempt(entry, token)
if not record then
  return 0
end
local job, outcome = record.job, cmsgpack.unpack(packed)
if outcome.erase_replies then
  -- Not DEL: a new stream's ids could start below a reader's cursor.
  redis.pcall('XTRIM', prefix .. 'reply:' .. job.conversation, 'MAXLEN', 0)
end
local first = answer(entry, job.reply_to, job.id, event, job.tenant)
if first then
  count_result(job, outcome, math.max(0, record.since - tonumber(entry:match('^%d+'))))
end
if first and outcome.code == 'worker_lost' then
  bury(entry, 'worker_lost: job ' .. job.id .. ' of conversation ' .. job.conversation, 'bytes',
    decimal(job.bytes))
end
retire(entry, record, outcome.status == 'cancelled', job.tenant)
signal({ kind = 'finished', entry = entry, token = token })
return 1
