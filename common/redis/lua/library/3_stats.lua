-- Counters for operators; ops/docs/monitoring.md lists the keys. A write that fails here costs a
-- count and never a result, hence pcall.
local STATS = prefix .. 'stats'
local BOUNDS_MS = { 1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000 }
local MINUTE_MS, MINUTES, LISTED, FAILURE_MS, LOST_MS = 60000, 60, 50, 86400000, 600000
local FAILURES, FAILURE_LISTS, FAILURES_PER_LIST = STATS .. ':failures', 100, 100
-- USAGE and a day's number name a hash, in which OTHER_TENANTS stands for all beyond USAGE_TENANTS.
-- It is kept for USAGE_DAYS after its day has ended.
local USAGE, USAGE_DAYS, USAGE_TENANTS, OTHER_TENANTS = STATS .. ':usage:', 62, 2000, '*'
local DAY_MS = 86400000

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
  -- Percentiles need narrow buckets: 8 % wide, and named by their least time. One addition counts
  -- the time (from the 13th digit up) and sums how far it lies above that least (the digits below).
  local least = math.min(ms, math.ceil(1.08 ^ math.floor(math.log(ms) / math.log(1.08))))
  count(minute, name .. '_ms:' .. decimal(least), decimal(1e12 + ms - least))
end

-- Each tenant has a list for each error code, so a flood of failures displaces only its like.
local function note_failure(job, outcome)
  local packed = cmsgpack.pack({ time_ms = now, id = job.id, op = job.op or 'unknown',
    conversation = job.conversation, tenant = job.tenant, explain = job.explain,
    status = outcome.status, code = outcome.code })
  local index = FAILURES .. ':lists'

  -- Returns whether the list was full.
  local function push(key, most)
    local length = redis.pcall('LPUSH', key, packed)
    local full = type(length) == 'number' and length > most
    if full then
      redis.pcall('LTRIM', key, 0, most - 1)
    end
    redis.pcall('PEXPIRE', key, FAILURE_MS)
    return full
  end

  -- With too many lists, drops the stalest of the status that has most. Returns whether that
  -- lost a failure of the last day.
  local function make_room()
    local flat, sizes, stalest, times, crowded = redis.pcall('HGETALL', index), {}, {}, {}, nil
    if #flat <= 2 * FAILURE_LISTS then
      return false
    end
    for i = 1, #flat, 2 do
      local time = tonumber(flat[i + 1])
      local expired = now - time > FAILURE_MS
      local group = expired and 'expired' or flat[i]:match('^[^:]*')
      sizes[group] = expired and math.huge or (sizes[group] or 0) + 1
      if time < (times[group] or math.huge) then
        stalest[group], times[group] = flat[i], time
      end
      if not crowded or sizes[group] > sizes[crowded] then
        crowded = group
      end
    end
    redis.pcall('LTRIM', FAILURES .. ':' .. stalest[crowded], 1, 0)
    redis.pcall('HDEL', index, stalest[crowded])
    return crowded ~= 'expired'
  end

  push(FAILURES, LISTED)
  local name = outcome.status .. ':' .. (outcome.code or '') .. ':' .. (job.tenant or '')
  local dropped = redis.pcall('HSET', index, name, decimal(now)) == 1 and make_room()
  redis.pcall('PEXPIRE', index, FAILURE_MS)
  if push(FAILURES .. ':' .. name, FAILURES_PER_LIST) or dropped then
    redis.pcall('SET', FAILURES .. ':cut', 1, 'PX', FAILURE_MS)
  end
end

-- The keys of all lists of failures. The first holds the newest, of whatever kind.
local function failure_keys()
  local keys, flat = { FAILURES }, redis.pcall('HGETALL', FAILURES .. ':lists')
  for i = 1, #flat, 2 do
    keys[#keys + 1] = FAILURES .. ':' .. flat[i]
  end
  return keys
end

-- An `explain` may speak of a person's files, so it must not outlast their conversation.
local function forget_failures(conversation)
  for _, key in ipairs(failure_keys()) do
    for _, packed in ipairs(redis.pcall('LRANGE', key, 0, -1)) do
      if packed:find(conversation, 1, true) and cmsgpack.unpack(packed).conversation == conversation then
        redis.pcall('LREM', key, 1, packed)
      end
    end
  end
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
  if outcome.erase_replies then
    forget_failures(job.conversation)
  end
  if status ~= 'ok' and status ~= 'cancelled' then
    note_failure(job, outcome)
  end
end
