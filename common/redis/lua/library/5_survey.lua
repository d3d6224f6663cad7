-- Who is waiting, read from the jobs stream while no scheduler counts (scheduler/queue_stats.h).
local QUEUE_STATS_FRESH_MS = 3000

-- Returns a map like stats:queue, of the oldest waiting jobs. `since_ms` is the arrival of the very
-- oldest, and `whole` says that none was left out. `attempts` are the records of that hash.
local function survey_queue(attempts)
  local MOST_JOBS, MOST_BYTES, MOST_STEPS = 500, 4 * 2 ^ 20, 50000
  -- For the msgpack types from 0xc4: the bytes of a length, the bytes besides it, and how many
  -- values follow for each unit of that length, where it does not count bytes.
  local FORMS = { { 1, 0 }, { 2, 0 }, { 4, 0 }, { 1, 1 }, { 2, 1 }, { 4, 1 }, { 0, 4 }, { 0, 8 },
    { 0, 1 }, { 0, 2 }, { 0, 4 }, { 0, 8 }, { 0, 1 }, { 0, 2 }, { 0, 4 }, { 0, 8 },
    { 0, 2 }, { 0, 3 }, { 0, 5 }, { 0, 9 }, { 0, 17 }, { 1, 0 }, { 2, 0 }, { 4, 0 },
    { 2, 0, 1 }, { 4, 0, 1 }, { 2, 0, 2 }, { 4, 0, 2 } }
  local steps = 0

  -- Of the value at `at`: where its bytes begin, how many they are, and how many values it holds.
  local function head(data, at)
    local tag = data:byte(at)
    local form = FORMS[tag - 0xc3]
    steps = steps + 1
    if form then
      local length = form[1] > 0 and struct.unpack('>I' .. form[1], data, at + 1) or 0
      return at + 1 + form[1], form[3] and 0 or length + form[2], length * (form[3] or 0)
    elseif tag < 0x80 or tag >= 0xc0 then
      return at + 1, 0, 0
    elseif tag >= 0xa0 then
      return at + 1, tag - 0xa0, 0
    end
    return at + 1, 0, tag >= 0x90 and tag - 0x90 or 2 * (tag - 0x80)
  end

  -- cmsgpack cannot read `bin`, so this steps over all but the short texts at the top level.
  local function short_fields(data)
    local fields, key = {}, nil
    local at, _, items = head(data, 1)
    for item = 1, items do
      local from, size, inner = head(data, at)
      local text = size <= 128 and data:sub(from, from + size - 1) or ''
      at = from + size
      while inner > 0 and steps < MOST_STEPS do
        local start, bytes, more = head(data, at)
        at, inner = start + bytes, inner - 1 + more
      end
      assert(steps < MOST_STEPS)
      if item % 2 == 1 then
        key = text
      else
        fields[key] = text
      end
    end
    return fields
  end

  local survey, rows = { time_ms = now, tenants = {}, priorities = {
    { priority = 'interactive', queued = 0 }, { priority = 'batch', queued = 0 } } }, {}
  local function tally(entry)
    local since_ms = tonumber(entry[1]:match('^%d+'))
    survey.since_ms = survey.since_ms or since_ms
    local readable, fields = pcall(short_fields, entry[2][2])
    if not readable or not fields.op then
      return
    end
    local total = survey.priorities[fields.priority == 'batch' and 2 or 1]
    local tenant = (fields.tenant or ''):match('^[%w_.:-]+$') or 'default'
    local name = total.priority .. ':' .. tenant
    if not rows[name] then
      rows[name] = { tenant = tenant, priority = total.priority, queued = 0, since_ms = since_ms }
      table.insert(survey.tenants, rows[name])
    end
    rows[name].queued = rows[name].queued + 1
    total.queued, total.since_ms = total.queued + 1, total.since_ms or since_ms
  end

  -- Reading between the running jobs, and one entry at a time, bounds the bytes that are copied.
  local ends = {}
  for entry, record in pairs(attempts) do
    ends[#ends + 1] = record.node and entry or nil
  end
  table.sort(ends, function(a, b)
    local a_ms, b_ms = tonumber(a:match('^%d+')), tonumber(b:match('^%d+'))
    return a_ms < b_ms or a_ms == b_ms and tonumber(a:match('%d+$')) < tonumber(b:match('%d+$'))
  end)
  local from, gap, jobs, bytes = '-', 1, 0, 0
  while not survey.whole and jobs < MOST_JOBS and bytes < MOST_BYTES and steps < MOST_STEPS do
    local to = ends[gap] and '(' .. ends[gap] or '+'
    local entry = call('XRANGE', prefix .. 'jobs', from, to, 'COUNT', 1)[1]
    if entry then
      tally(entry)
      from, jobs, bytes = '(' .. entry[1], jobs + 1, bytes + #entry[2][2]
    else
      from, gap, survey.whole = to, gap + 1, to == '+'
    end
  end
  table.sort(survey.tenants, function(a, b) return a.queued > b.queued end)
  for i = #survey.tenants, LISTED + 1, -1 do
    survey.tenants[i] = nil
  end
  return survey
end

-- The dashboard's Redis user may not read jobs, so nodes survey for it. A scheduler puts that off
-- each time it renews its lease.
local function put_off_survey()
  redis.pcall('HSET', STATS .. ':survey', 'due_ms', decimal(now + QUEUE_STATS_FRESH_MS),
    'survey', '\192')
  redis.pcall('PEXPIRE', STATS .. ':survey', MINUTE_MS)
end

local function survey_if_due()
  local flat = redis.pcall('HGETALL', STATS .. ':survey')
  for i = 1, #flat, 2 do
    if flat[i] == 'due_ms' and now < tonumber(flat[i + 1]) then
      return
    end
  end
  put_off_survey()
  local surveyed, survey = pcall(survey_queue, all_records('attempts'))
  if surveyed then
    redis.pcall('HSET', STATS .. ':survey', 'survey', cmsgpack.pack(survey))
  end
end
