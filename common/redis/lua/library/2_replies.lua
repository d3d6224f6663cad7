-- Reply streams. Ledgers list their entries with sizes, oldest first, so that entries can be
-- dropped by age and by bytes without being read. The keys under `ledger:` are:
--   bytes             the size of all entries
--   KIND:TENANT       a tenant's ledger of one kind
--   tenants           tenants by their bytes. The one with the most gives way
--   ages              those ledgers, each by a time that none of its entries precedes
--   spared:KIND       entries that had to give way, but that a client may still be waiting for
--   spared_bytes:KIND their size, which does not count against the budget
--   KIND              entries of no known tenant: from an older node, or if an ACL denies the sets
local LEDGER = prefix .. 'ledger:'
-- A tenant gives up its entries in this order.
local KINDS = { 'output', 'large', 'small' }
local LARGE_BYTES, SPARED_MS = 65536, 5000
-- How many of a tenant's newest large entries are looked at, to see whether they have been removed.
local REFUNDED_LINES = 32
-- What Redis itself spends on an entry with its ledger line, and on a stream.
local ENTRY_OVERHEAD, STREAM_OVERHEAD = 200, 4800

-- The active scheduler keeps these up to date, so that every node obeys the same ones.
local function reply_limits()
  local limits = call('HMGET', prefix .. 'config', 'reply_ttl_ms', 'reply_bytes')
  return limits[1] or '3600000', tonumber(limits[2]) or 268435456
end

-- Takes a ledger's oldest line, if it was made before `before`. Returns it, its size and its time.
local function take_oldest(ledger, before)
  local line = call('LINDEX', LEDGER .. ledger, 0)
  if not line then
    return nil
  end
  local made, size = line:match(' (%d+)%-%d+ (%d+)$')
  if before and tonumber(made) >= before then
    return nil, nil, made
  end
  call('LPOP', LEDGER .. ledger)
  return line, tonumber(size), tonumber(made)
end

local function drop(line)
  local name, entry, size = line:match('^(%S+) (%S+) (%d+)$')
  -- The stream itself stays until it expires: a new one could start below a reader's cursor.
  call('XDEL', prefix .. 'reply:' .. name, entry)
  call('DECRBY', LEDGER .. 'bytes', size)
end

local function discharge(tenant, size)
  if tonumber(call('ZINCRBY', LEDGER .. 'tenants', decimal(-size), tenant)) <= 0 then
    call('ZREM', LEDGER .. 'tenants', tenant)
  end
end

-- Returns the bytes that stay spared, or nil if no entry was old enough.
local function drop_spared(kind, before)
  local line, size = take_oldest('spared:' .. kind, before)
  if line then
    drop(line)
    return call('DECRBY', LEDGER .. 'spared_bytes:' .. kind, decimal(size))
  end
end

-- Keeps an entry for SPARED_MS more, or until newer ones of its kind need the room.
local function spare(kind, line, size, budget)
  local most = math.max(size, budget / (kind == 'large' and 2 or 16))
  local bytes = call('INCRBY', LEDGER .. 'spared_bytes:' .. kind, decimal(size))
  while bytes and bytes > most do
    bytes = drop_spared(kind)
  end
  call('RPUSH', LEDGER .. 'spared:' .. kind, line)
end

-- Takes one entry from a tenant that holds `held` bytes, and returns its size. A new entry is
-- spared, unless the tenant is flooding: it holds much, and has newer entries of that kind.
local function give_way(tenant, held, budget)
  for _, kind in ipairs(KINDS) do
    local ledger = kind .. ':' .. tenant
    local line, size, made = take_oldest(ledger)
    if line then
      local was_last = not call('LINDEX', LEDGER .. ledger, 0)
      if was_last then
        call('ZREM', LEDGER .. 'ages', ledger)
      end
      if now - made < SPARED_MS and (was_last or held < budget / 8) then
        spare(kind, line, size, budget)
      else
        drop(line)
      end
      discharge(tenant, size)
      return size
    end
  end
  call('ZREM', LEDGER .. 'tenants', tenant)
  return 0
end

-- Brings `total` bytes down to the budget. Returns true if it stopped short, to let others in.
local function make_room(total, budget)
  if total <= budget then
    return false
  end
  local excess, allowance = total - budget, 1000
  for _, kind in ipairs(KINDS) do
    excess = excess - call('INCRBY', LEDGER .. 'spared_bytes:' .. kind, 0)
  end
  local function heaviest()
    return excess > 0 and redis.pcall('ZRANGE', LEDGER .. 'tenants', -1, -1, 'WITHSCORES') or {}
  end
  local top = heaviest()
  for _, kind in ipairs(KINDS) do
    while excess > 0 and allowance > 0 do
      local line, size = take_oldest(kind, top[1] and now - SPARED_MS or now)
      if not line then
        break
      end
      drop(line)
      excess, allowance = excess - size, allowance - 1
    end
  end
  while excess > 0 and allowance > 0 and top[1] do
    excess, allowance = excess - give_way(top[1], tonumber(top[2]), budget), allowance - 1
    top = heaviest()
  end
  return allowance == 0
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

-- Enters new lines of `bytes` in all in a tenant's ledger.
local function charge(tenant, kind, bytes, ...)
  local known = tenant and
    type(redis.pcall('ZINCRBY', LEDGER .. 'tenants', decimal(bytes), tenant)) == 'string'
  local ledger = known and kind .. ':' .. tenant or kind
  if call('RPUSH', LEDGER .. ledger, ...) == select('#', ...) and known then
    call('ZADD', LEDGER .. 'ages', decimal(now), ledger)
  end
end

-- For many small events at a time. Returns a function that publishes one, and another to call after
-- the last, which enters them all in the ledgers.
local function small_events()
  local ttl, budget = reply_limits()
  local by_tenant, bytes, renewed = {}, 0, {}
  local function add(tenant, name, id, event)
    local line, size = append(name, id, event, not renewed[name] and ttl)
    if line then
      local lines = by_tenant[tenant] or { bytes = 0 }
      lines[#lines + 1], lines.bytes = line, lines.bytes + size
      by_tenant[tenant], bytes, renewed[name] = lines, bytes + size, true
    end
  end
  local function charge_all()
    for tenant, lines in pairs(by_tenant) do
      charge(tenant, 'small', lines.bytes, unpack(lines))
    end
    if bytes > 0 then
      make_room(call('INCRBY', LEDGER .. 'bytes', decimal(bytes)), budget)
    end
  end
  return add, charge_all
end

-- A client empties the stream of each piece of a download once it has read it. Its tenant would
-- otherwise go on paying for those pieces, with events that are still there.
local function refund_emptied(tenant)
  local ledger = LEDGER .. 'large:' .. tenant
  for _, line in ipairs(call('LRANGE', ledger, -REFUNDED_LINES, -1)) do
    local name, size = line:match('^(%S+) %S+ (%d+)$')
    if redis.pcall('XLEN', prefix .. 'reply:' .. name) == 0 then
      call('LREM', ledger, -1, line)
      call('DECRBY', LEDGER .. 'bytes', size)
      discharge(tenant, tonumber(size))
    end
  end
end

local function publish(tenant, name, id, event, is_output)
  local ttl, budget = reply_limits()
  local line, size = append(name, id, event, ttl)
  if not line then
    return
  end
  local kind = is_output and 'output' or #event > LARGE_BYTES and 'large' or 'small'
  if kind == 'large' and tenant then
    refund_emptied(tenant)
  end
  local total = call('INCRBY', LEDGER .. 'bytes', decimal(size))
  if total > budget and size > budget * 0.75 then
    -- Room for this one would cost nearly all the others, even those of its own tenant.
    spare(kind, line, size, budget)
  else
    charge(tenant, kind, size, line)
    make_room(total, budget)
  end
end
