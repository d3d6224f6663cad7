-- Reads all that the dashboard shows, as a msgpack map; ops/command/snapshot/reading.c decodes it.
-- The cost depends on the size of the fleet, and is bounded however many jobs wait or have run.
local wants_history = ARGV[2] == '1'
local SHOWN_FAILURES, SURVEY_KEPT_MS = 500, 60000

local function as_map(flat)
  local map = {}
  for i = 1, #flat, 2 do
    map[flat[i]] = flat[i + 1]
  end
  return map
end

local function entry_ms(entry)
  return tonumber(entry:match('^%d+'))
end

local function store_report(name)
  local packed = call('HGET', STATS .. ':store', name)
  local readable, report = pcall(cmsgpack.unpack, packed or '')
  return readable and type(report) == 'table' and report or nil
end

local function list_nodes(attempts)
  local list, by_id, named, running = {}, {}, {}, 0
  local function add(member, state)
    named[member.name] = true
    list[#list + 1] = { name = member.name, state = state, version = member.version,
      workers = member.workers, clerks = member.clerks, since_ms = member.since, jobs = {},
      store = state ~= 'lost' and store_report(member.name) or nil }
    return list[#list]
  end
  for id, member in pairs(all_records('nodes')) do
    local lease = tonumber(call('ZSCORE', prefix .. 'leases', id)) or 0
    member.since = lease > now and member.since or lease
    by_id[id] = add(member, lease <= now and 'lost' or member.draining and 'draining' or 'up')
  end
  for name, member in pairs(all_records('stats:lost')) do
    if not named[name] and now - member.since <= LOST_MS then
      add(member, 'lost')
    end
  end
  for _, record in pairs(attempts) do
    local node, job = by_id[record.node], record.job
    if node then
      running = running + 1
      table.insert(node.jobs, { worker = job.lane == 0 and record.worker or nil,
        lane = job.lane == 0 and 'worker' or 'clerk', id = job.id, conversation = job.conversation,
        tenant = job.tenant, op = job.op, explain = job.explain, attempt = record.attempt,
        running_ms = math.max(0, now - record.since) })
    end
  end
  table.sort(list, function(a, b) return a.name < b.name end)
  for _, node in ipairs(list) do
    table.sort(node.jobs, function(a, b) return a.running_ms > b.running_ms end)
  end
  return list, running
end

-- The caller reads these itself: passing a busy hour through Lua would hold every job up.
local function list_minute_keys()
  local list = {}
  for ago = wants_history and MINUTES - 1 or 4, 0, -1 do
    list[#list + 1] = minute_key(ago)
  end
  return list
end

-- Returns the failures, newest first, and whether some are left out. Short lists are taken whole,
-- and the long ones share the room that is left.
local function list_failures()
  local keys, lengths = failure_keys(), {}
  local list, ranks, seen, cut = {}, {}, {}, call('EXISTS', FAILURES .. ':cut') == 1
  local function take(key, most)
    for i, packed in ipairs(call('LRANGE', key, 0, most)) do
      local failure = not seen[packed] and cmsgpack.unpack(packed)
      if failure and now - failure.time_ms <= FAILURE_MS then
        if i > most then
          cut = true
        else
          list[#list + 1], ranks[failure], seen[packed] = failure, #list, true
        end
      end
    end
  end
  take(table.remove(keys, 1), LISTED)
  for _, key in ipairs(keys) do
    lengths[key] = call('LLEN', key)
  end
  table.sort(keys, function(a, b) return lengths[a] < lengths[b] end)
  for i, key in ipairs(keys) do
    take(key, math.floor((SHOWN_FAILURES - #list) / (#keys - i + 1)))
  end
  table.sort(list, function(a, b)
    return a.time_ms > b.time_ms or a.time_ms == b.time_ms and ranks[a] < ranks[b]
  end)
  return list, cut
end

-- Stands in for stats:queue while no scheduler renews it. A user who may not read jobs gets the
-- survey that a node made.
local function find_survey(attempts)
  if redis.acl_check_cmd('XRANGE', prefix .. 'jobs', '-', '+') then
    return survey_queue(attempts)
  end
  local survey = load_record('stats:survey', 'survey')
  return survey and now - survey.time_ms <= SURVEY_KEPT_MS and survey or nil
end

local function list_dead()
  local list = {}
  for i, letter in ipairs(call('XREVRANGE', prefix .. 'dead', '+', '-', 'COUNT', LISTED)) do
    local fields = as_map(letter[2])
    list[i] = { time_ms = entry_ms(letter[1]), entry = fields.entry, reason = fields.reason }
  end
  return list
end

local max_bytes, policy, used_bytes = memory_info()
local attempts = all_records('attempts')
local nodes, running = list_nodes(attempts)
local scheduler = call('EXISTS', prefix .. 'scheduler') == 1
local queued = math.max(0, call('XLEN', prefix .. 'jobs') - running)
local queue_stats = call('GET', STATS .. ':queue')
queue_stats = queue_stats and cmsgpack.unpack(queue_stats) or nil
local counted = scheduler and queue_stats and
  now - (queue_stats.time_ms or now) <= QUEUE_STATS_FRESH_MS
local failures, failures_cut = {}, false
if wants_history then
  failures, failures_cut = list_failures()
end
return cmsgpack.pack({
  now_ms = now,
  max_bytes = max_bytes,
  used_bytes = used_bytes,
  policy = policy,
  reply_bytes = call('GET', prefix .. 'ledger:bytes') or nil,
  scheduler = scheduler,
  explain_actions = call('HGET', prefix .. 'config', 'explain_actions') or nil,
  queued = queued,
  running = running,
  census = queue_stats,
  survey = queued > 0 and not counted and find_survey(attempts) or nil,
  nodes = nodes,
  bounds_ms = BOUNDS_MS,
  totals = as_map(call('HGETALL', STATS)),
  step_ms = MINUTE_MS,
  minute_keys = list_minute_keys(),
  failures = failures,
  failures_cut = failures_cut,
  dead_count = call('XLEN', prefix .. 'dead'),
  dead = list_dead(),
})
