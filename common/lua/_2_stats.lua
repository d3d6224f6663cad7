-- Counters for operators; ops/docs/monitoring.md lists the keys. A write that fails here costs a
-- count and never a result, hence pcall.
local STATS = prefix .. 'stats'
local BOUNDS_MS = { 1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000 }
local MINUTE_MS, MINUTES, LISTED, FAILURE_MS, LOST_MS = 60000, 60, 50, 86400000, 600000

local function count(key, field, amount)
  return redis.pcall('HINCRBY', key, field, amount or '1')
end

local function minute_key(ago)
  return STATS .. ':minute:' .. decimal(math.floor(now / MINUTE_MS) - ago)
end

local function observe(minute, name, job, ms)
  local bucket = 'inf'
  for i = 1, #BOUNDS_MS do
    if ms <= BOUNDS_MS[i] then
      bucket = decimal(BOUNDS_MS[i])
      break
    end
  end
  local series = name .. (job.batch and ':batch:' or ':interactive:')
  count(STATS, series .. bucket)
  if ms > 0 then
    count(STATS, series .. 'sum', decimal(ms))
  end
  count(minute, name .. ':' .. bucket)
end

local function note_failure(job, outcome)
  local key = STATS .. ':failures'
  redis.pcall('LPUSH', key, cmsgpack.pack({ time_ms = now, id = job.id, op = job.op or 'unknown',
    conversation = job.conversation, tenant = job.tenant, explain = job.explain,
    status = outcome.status, code = outcome.code }))
  redis.pcall('LTRIM', key, 0, LISTED - 1)
  redis.pcall('PEXPIRE', key, FAILURE_MS)
end

-- Call it once for each result. `wait_ms` is nil for a job that no node ended.
local function count_result(job, outcome, wait_ms)
  local minute, status = minute_key(0), outcome.status
  count(STATS, 'jobs:' .. (job.op or 'unknown') .. ':' .. status)
  if count(minute, 'jobs:' .. status) == 1 then
    redis.pcall('PEXPIRE', minute, (MINUTES + 1) * MINUTE_MS)
  end
  if wait_ms then
    observe(minute, 'wait', job, wait_ms)
  end
  if outcome.run_ms then
    observe(minute, 'run', job, outcome.run_ms)
  end
  if outcome.code then
    count(STATS, 'errors:' .. outcome.code)
    count(minute, 'errors:' .. outcome.code)
  end
  if status ~= 'ok' and status ~= 'cancelled' then
    note_failure(job, outcome)
  end
end
