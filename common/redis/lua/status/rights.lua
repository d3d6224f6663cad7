-- Finds out, without running any, whether the server has the commands that the parts of a pool use
-- and lets this user run them. Given a part, it fails with what that part lacks. Given none, it
-- returns for each part a list: its name, 1 if the user seems meant for it, and what it lacks.
local wanted = ARGV[2]

-- Each line is a key and the commands used on it. A `*` stands for any name. Every script begins
-- with TIME. The scripts do without INFO, ZINCRBY and ZRANGE, and without sorted sets
-- under `ledger:`, so those are not asked for.
local BOTH_DAEMONS = {
  'jobs XRANGE XDEL', 'signals XADD', 'node:* XDEL DEL', 'reply:* XADD XDEL PEXPIRE', 'dead XADD',
  'config HGET HMGET', 'leases ZREM', 'nodes HGET HGETALL HDEL', 'attempts HGET HGETALL HSET HDEL',
  'ledger:* LINDEX LPOP RPUSH LRANGE LREM', 'ledger:bytes INCRBY DECRBY', 'stats HINCRBY',
  'stats:minute:* HINCRBY PEXPIRE', 'stats:failures LPUSH LTRIM PEXPIRE', 'stats:lost HDEL',
  'stats:failures:* LPUSH LTRIM SET PEXPIRE', 'stats:failures:lists HGETALL HSET HDEL',
}
-- `marks` are what no other part may do, so a user with either is meant for this one.
local PARTS = {
  { name = 'scheduler', marks = { 'scheduler SET', 'signals XREAD' }, shared = BOTH_DAEMONS,
    'jobs XREAD', 'signals XTRIM DEL', 'node:* XADD', 'scheduler GET DEL PEXPIRE',
    'accepted GET SET', 'config HSET', 'leases ZRANGEBYSCORE', 'attempts HMGET', 'stats:queue SET',
    'stats:lost HGETALL HSET PEXPIRE' },
  { name = 'node', marks = { 'leases ZADD', 'node:* XREAD' }, shared = BOTH_DAEMONS,
    'node:* XLEN', 'reply:* XTRIM', 'nodes HSET', 'stats:failures LRANGE LREM',
    'stats:failures:* LRANGE LREM', 'stats:usage:* HGET HLEN HSET PEXPIRE' },
  { name = 'dashboard',
    'jobs XLEN', 'dead XLEN XREVRANGE', 'scheduler EXISTS', 'config HGET', 'leases ZSCORE',
    'nodes HGETALL', 'attempts HGETALL', 'ledger:bytes GET', 'stats HGETALL', 'stats:queue GET',
    'stats:lost HGETALL', 'stats:minute:* HGETALL', 'stats:failures LRANGE LLEN',
    'stats:failures:* LRANGE LLEN HGETALL EXISTS', 'stats:store HGET', 'stats:survey HGET',
    'stats:usage:* HGETALL' },
}

-- Redis judges only a command that has the right number of arguments. After the key, most have two.
local ARGUMENTS = { GET = 0, DEL = 0, EXISTS = 0, HGETALL = 0, LPOP = 0, XLEN = 0, LLEN = 0,
  HLEN = 0, XADD = 3, SET = 1, PEXPIRE = 1, INCRBY = 1, DECRBY = 1, HGET = 1, HMGET = 1, HDEL = 1,
  LINDEX = 1, LPUSH = 1, RPUSH = 1, XDEL = 1, ZREM = 1, ZSCORE = 1 }
local MOST_NAMED = 6

local function example(command, key)
  if command == 'XREAD' then
    return command, 'STREAMS', key, '0'
  end
  return command, key, unpack({ '0', '0', '0' }, 1, ARGUMENTS[command] or 2)
end

-- Adds to the lists of commands that are unknown or denied. Returns whether any was allowed.
local function examine(lines, unknown, denied)
  local any = false
  for _, line in ipairs(lines or {}) do
    local key, commands = line:match('^(%S+)(.*)$')
    for command in commands:gmatch('%S+') do
      local is_known, allowed = pcall(redis.acl_check_cmd, example(command, prefix .. key))
      if not is_known then
        unknown[1] = command
      elseif not allowed then
        denied[#denied + 1] = command .. ' on ' .. prefix .. key
      else
        any = true
      end
    end
  end
  return any
end

-- Returns whether the user seems meant for the part, and an error's text or ''.
local function judge(part)
  local unknown, denied = {}, {}
  local is_meant = examine(part.marks, unknown, denied)
  examine(part, unknown, denied)
  examine(part.shared, unknown, denied)
  if unknown[1] then
    return is_meant, "ERR unknown command '" .. unknown[1] .. "', which a " .. part.name .. ' needs'
  elseif denied[1] then
    local rest = #denied > MOST_NAMED and ' and ' .. (#denied - MOST_NAMED) .. ' more' or ''
    return is_meant, 'NOPERM a ' .. part.name .. ' needs '
      .. table.concat(denied, ', ', 1, math.min(#denied, MOST_NAMED)) .. rest
  end
  return is_meant, ''
end

-- A hosted server may not offer the check. Then a missing right shows when it is first used.
local report = {}
for _, part in ipairs(pcall(redis.acl_check_cmd, 'TIME') and PARTS or {}) do
  if not wanted or wanted == part.name then
    local is_meant, lack = judge(part)
    if wanted and lack ~= '' then
      return redis.error_reply(lack)
    end
    report[#report + 1] = { part.name, is_meant and 1 or 0, lack }
  end
end
return report
