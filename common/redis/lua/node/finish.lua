-- Publishes an attempt's result and deletes the job. Returns 0 if the token has been revoked.
local entry, token, event, packed = unpack(ARGV, 2)

-- A tenant's totals are one field, so a job costs two calls. As with every count, a call that fails
-- does not cost the result.
local function add_usage(tenant, usage)
  local day = math.floor(now / DAY_MS)
  local key = USAGE .. decimal(day)
  local totals = redis.pcall('HGET', key, tenant)
  if not totals and (tonumber(redis.pcall('HLEN', key)) or 0) >= USAGE_TENANTS then
    tenant = OTHER_TENANTS
    totals = redis.pcall('HGET', key, tenant)
  end
  if type(totals) == 'table' then
    return
  end
  local jobs, run_ms, cpu_ms = (totals or ''):match('^(%d+) (%d+) (%d+)$')
  redis.pcall('HSET', key, tenant, string.format('%d %d %d', (jobs or 0) + usage.jobs,
    (run_ms or 0) + usage.run_ms, (cpu_ms or 0) + usage.cpu_ms))
  if not totals then
    redis.pcall('PEXPIRE', key, decimal((day + USAGE_DAYS + 1) * DAY_MS - now))
  end
end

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
if first and outcome.usage then
  add_usage(job.tenant, outcome.usage)
end
if first and outcome.code == 'worker_lost' then
  bury(entry, 'worker_lost: job ' .. job.id .. ' of conversation ' .. job.conversation, 'bytes',
    decimal(job.bytes))
end
retire(entry, record, outcome.status == 'cancelled', job.tenant)
signal({ kind = 'finished', entry = entry, token = token })
return 1
