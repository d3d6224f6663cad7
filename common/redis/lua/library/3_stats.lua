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

local function add_to(fields, field, amount)
  fields[field] = (fields[field] or 0) + amount
end

-- A tally gathers results, so that many cost one write for each field. `wait` and `run` count, for
-- each priority, how often each time occurred.
local function new_tally()
  return { totals = {}, minute = {}, statuses = {}, wait = {}, run = {} }
end

local function tally_time(times, job, ms)
  local priority = job.batch and 'batch' or 'interactive'
  times[priority] = times[priority] or {}
  add_to(times[priority], ms, 1)
end

local function observe(tally, name, priority, ms, often)
  local bucket = 'inf'
  for i = 1, #BOUNDS_MS do
    if ms <= BOUNDS_MS[i] then
      bucket = decimal(BOUNDS_MS[i])
      break
    end
  end
  local series = name .. ':' .. priority .. ':'
  add_to(tally.totals, series .. bucket, often)
  if ms > 0 then
    add_to(tally.totals, series .. 'sum', ms * often)
  end
  add_to(tally.minute, name .. ':' .. bucket, often)
  -- Percentiles need narrow buckets: 8 % wide, and named by their least time. One addition counts
  -- the time (from the 13th digit up) and sums how far it lies above that least (the digits below).
  local least = math.min(ms, math.ceil(1.08 ^ math.floor(math.log(ms) / math.log(1.08))))
  add_to(tally.minute, name .. '_ms:' .. decimal(least), (1e12 + ms - least) * often)
end

local function save_tally(tally)
  for _, name in ipairs({ 'wait', 'run' }) do
    for priority, times in pairs(tally[name]) do
      for ms, often in pairs(times) do
        observe(tally, name, priority, ms, often)
      end
    end
  end
  local minute = minute_key(0)
  for field, amount in pairs(tally.totals) do
    count(STATS, field, decimal(amount))
  end
  for status, amount in pairs(tally.statuses) do
    if count(minute, 'jobs:' .. status, decimal(amount)) == amount then
      redis.pcall('PEXPIRE', minute, (MINUTES + 1) * MINUTE_MS)
    end
  end
  for field, amount in pairs(tally.minute) do
    count(minute, field, decimal(amount))
  end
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
local function tally_result(tally, job, outcome, wait_ms)
  local status = outcome.status
  add_to(tally.totals, 'jobs:' .. (job.op or 'unknown') .. ':' .. status, 1)
  add_to(tally.statuses, status, 1)
  if wait_ms then
    tally_time(tally.wait, job, wait_ms)
  end
  if outcome.run_ms then
    tally_time(tally.run, job, outcome.run_ms)
  end
  if outcome.code then
    add_to(tally.totals, 'errors:' .. outcome.code, 1)
    add_to(tally.minute, 'errors:' .. outcome.code, 1)
  end
  if outcome.erase_replies then
    forget_failures(job.conversation)
  end
  if status ~= 'ok' and status ~= 'cancelled' then
    note_failure(job, outcome)
  end
end

local function count_result(job, outcome, wait_ms)
  local tally = new_tally()
  tally_result(tally, job, outcome, wait_ms)
  save_tally(tally)
end
