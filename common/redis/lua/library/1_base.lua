-- Every script gets the pool's prefix as ARGV[1] and its own arguments after it. It is loaded with
-- only those functions of this library that it uses: see common/redis/pruning.h.
local prefix = ARGV[1] .. ':'
local call = redis.call

local clock = redis.pcall('TIME')
if clock.err then
  -- Redis does not say which command it refused.
  return redis.error_reply(clock.err .. ' (TIME)')
end
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Lua would write a large number with an exponent.
local function decimal(number)
  return string.format('%d', number)
end

local function load_record(key, field)
  local packed = call('HGET', prefix .. key, field)
  return packed and cmsgpack.unpack(packed)
end

local function save_record(key, field, record)
  call('HSET', prefix .. key, field, cmsgpack.pack(record))
end

local function all_records(key)
  local flat, records = call('HGETALL', prefix .. key), {}
  for i = 1, #flat, 2 do
    records[flat[i]] = cmsgpack.unpack(flat[i + 1])
  end
  return records
end

-- Fences a scheduler that has lost its lease, and an earlier connection of the same scheduler.
local function leads(term)
  return call('GET', prefix .. 'scheduler') == term
end

-- Tells the active scheduler. One that takes over later reads the records instead.
-- With `more_follow`, trimming the stream is left to the last of them.
local function signal(message, more_follow)
  local key, packed = prefix .. 'signals', cmsgpack.pack(message)
  if more_follow then
    call('XADD', key, '*', 'signal', packed)
  else
    call('XADD', key, 'MAXLEN', '~', '200000', '*', 'signal', packed)
  end
end

-- Returns maxmemory, the eviction policy and the bytes in use. Where a script may not call INFO,
-- they come from `told`, which is the text that the caller got, or else from what `lead` noted.
-- A size that stays unknown is 0, and such a policy is taken to be right.
local function memory_info(told)
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then
    info = told or '\nmaxmemory:' .. (call('HGET', prefix .. 'config', 'maxmemory') or 0)
  end
  return tonumber(info:match('\nmaxmemory:(%d+)')) or 0,
    info:match('maxmemory_policy:([%w-]+)') or 'noeviction',
    tonumber(info:match('used_memory:(%d+)')) or 0
end
