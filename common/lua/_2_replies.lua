-- Reply streams. Three ledgers list their entries with sizes, oldest first, so that entries can be
-- dropped by age and by bytes without being read. They are given up in this order.
local LEDGERS = { 'output', 'large', 'small' }
local LARGE_BYTES = 65536
-- What Redis itself spends on an entry with its ledger line, and on a stream.
local ENTRY_OVERHEAD, STREAM_OVERHEAD = 200, 4800

-- The active scheduler keeps these up to date, so that every node obeys the same ones.
local function reply_limits()
  local limits = call('HMGET', prefix .. 'config', 'reply_ttl_ms', 'reply_bytes')
  return tonumber(limits[1]) or 3600000, tonumber(limits[2]) or 268435456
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

local function make_room(excess)
  for _, ledger in ipairs(LEDGERS) do
    for _ = 1, 2000 do
      local freed = excess > 0 and drop_oldest(ledger)
      if not freed then
        break
      end
      excess = excess - freed
    end
  end
end

local function publish(name, id, event, is_output)
  local key = prefix .. 'reply:' .. name
  local ttl, budget = reply_limits()
  local size = #event + ENTRY_OVERHEAD + (call('EXISTS', key) == 0 and STREAM_OVERHEAD or 0)
  make_room(call('INCRBY', prefix .. 'ledger:bytes', decimal(size)) - budget)
  local entry = redis.pcall('XADD', key, '*', 'id', id, 'event', event)
  if type(entry) ~= 'string' then
    -- Someone put another type of key there. That costs this reply, not the whole queue.
    call('DECRBY', prefix .. 'ledger:bytes', decimal(size))
    return
  end
  call('PEXPIRE', key, decimal(ttl))
  local ledger = is_output and 'output' or #event > LARGE_BYTES and 'large' or 'small'
  call('RPUSH', prefix .. 'ledger:' .. ledger, name .. ' ' .. entry .. ' ' .. decimal(size))
end
