-- Reads all that the dashboard shows, as a msgpack map; ops/dashboard/snapshot.c gives it its shape.
-- The cost depends on the size of the fleet, and not on how many jobs wait or have run.
local wants_history = ARGV[2] == '1'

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

local function list_nodes()
  local list, by_id, named, running = {}, {}, {}, 0
  local function add(member, state)
    named[member.name] = true
    list[#list + 1] = { name = member.name, state = state, version = member.version,
      workers = member.workers, clerks = member.clerks, since_ms = member.since, jobs = {} }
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
  for _, record in pairs(all_records('attempts')) do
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

local function list_minutes()
  local list = {}
  for ago = wants_history and MINUTES - 1 or 4, 0, -1 do
    list[#list + 1] = call('HGETALL', minute_key(ago))
  end
  return list
end

local function list_failures()
  local list = {}
  for _, packed in ipairs(call('LRANGE', STATS .. ':failures', 0, LISTED - 1)) do
    local failure = cmsgpack.unpack(packed)
    if now - failure.time_ms <= FAILURE_MS then
      list[#list + 1] = failure
    end
  end
  return list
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
local nodes, running = list_nodes()
local census = call('GET', STATS .. ':queue')
return cmsgpack.pack({
  now_ms = now,
  max_bytes = max_bytes,
  used_bytes = used_bytes,
  policy = policy,
  reply_bytes = call('GET', prefix .. 'ledger:bytes') or nil,
  scheduler = call('EXISTS', prefix .. 'scheduler') == 1,
  explain_actions = call('HGET', prefix .. 'config', 'explain_actions') or nil,
  queued = math.max(0, call('XLEN', prefix .. 'jobs') - running),
  running = running,
  census = census and cmsgpack.unpack(census) or nil,
  nodes = nodes,
  bounds_ms = BOUNDS_MS,
  totals = as_map(call('HGETALL', STATS)),
  step_ms = MINUTE_MS,
  minutes = list_minutes(),
  failures = list_failures(),
  dead_count = call('XLEN', prefix .. 'dead'),
  dead = list_dead(),
})
