-- Reply streams. Three ledgers list their entries with sizes, oldest first, so that entries can be
-- dropped by age and by bytes without being read. They are given up in this order.
local LEDGERS = { 'output', 'large', 'small' }
local LARGE_BYTES = 65536
-- What Redis itself spends on an entry with its ledger line, and on a stream.
local ENTRY_OVERHEAD, STREAM_OVERHEAD = 200, 4800

-- The active scheduler keeps these up to date, so that every node obeys the same ones.
local function reply_limits()
  local limits = call('HMGET', prefix .. 'config', 'reply_ttl_ms', 'reply_bytes')
  return limits[1] or '3600000', tonumber(limits[2]) or 268435456
end

-- Drops a ledger's oldest entry if it was made before `before`. Returns the bytes freed.
local function drop_oldest(ledger, before)
  local key = prefix .. 'ledger:' .. ledger
  local line = call('LINDEX', key, 0)
  if not line then
    return nil
  end
  local name, entry, made, size = line:match('^(%S+) ((%d+)%-%d+) (%d+)$')
  if before and tonumber(made) >= before then
    return nil
  end
  call('LPOP', key)
  -- The stream itself stays until it expires: a new one could start below a reader's cursor.
  call('XDEL', prefix .. 'reply:' .. name, entry)
  call('DECRBY', prefix .. 'ledger:bytes', size)
  return tonumber(size)
end

-- Adds an event, and renews its stream if `ttl` is given. Returns a ledger line and its size.
local function append(name, id, event, ttl)
  local key, size = prefix .. 'reply:' .. name, #event + ENTRY_OVERHEAD
  local entry = redis.pcall('XADD', key, 'NOMKSTREAM', '*', 'id', id, 'event', event)
  if not entry then
    entry, size = call('XADD', key, '*', 'id', id, 'event', event), size + STREAM_OVERHEAD
  elseif type(entry) ~= 'string' then
    -- Someone put another type of key there. That costs this reply, not the whole queue.
    return nil
  end
  if ttl then
    call('PEXPIRE', key, ttl)
  end
  return name .. ' ' .. entry .. ' ' .. decimal(size), size
end

-- Enters new lines in a ledger. Room is made first, so that it is never made at their cost.
local function charge(ledger, bytes, budget, ...)
  local excess = call('INCRBY', prefix .. 'ledger:bytes', decimal(bytes)) - budget
  for i = 1, excess > 0 and #LEDGERS or 0 do
    for _ = 1, 2000 do
      local freed = excess > 0 and drop_oldest(LEDGERS[i])
      if not freed then
        break
      end
      excess = excess - freed
    end
  end
  call('RPUSH', prefix .. 'ledger:' .. ledger, ...)
end

local function publish(name, id, event, is_output)
  local ttl, budget = reply_limits()
  local line, size = append(name, id, event, ttl)
  if line then
    local ledger = is_output and 'output' or #event > LARGE_BYTES and 'large' or 'small'
    charge(ledger, size, budget, line)
  end
end
