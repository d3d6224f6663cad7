-- Gives jobs to nodes, each under a new token. The payloads stay in the jobs stream. `jobs` is a
-- msgpack list with five items for each: entry, node, token, payload size and packed description.
local term, jobs = ARGV[2], cmsgpack.unpack(ARGV[3])

if not leads(term) then
  return nil
end

-- Packs a map of fewer than 15 keys, with the description, which is packed already, as its `job`.
local function pack_with(job, map)
  local packed = cmsgpack.pack(map)
  return string.char(packed:byte() + 1) .. '\163job' .. job .. packed:sub(2)
end

-- Returns the attempt's packed record. `earlier` is what a lost attempt or a cancel left.
local function assign(earlier, entry, node, token, bytes, job)
  local attempt = (earlier.attempt or 0) + 1
  -- A small payload goes along, which saves the node a round trip. A large one would stall Redis.
  local small = bytes <= 16384 and call('XRANGE', prefix .. 'jobs', entry, entry)[1]
  local message = call('XADD', prefix .. 'node:' .. node, '*', 'message', pack_with(job, {
    kind = 'job',
    entry = entry,
    token = token,
    attempt = attempt,
    queue_ms = math.max(0, now - entry:match('^%d+')),
    settle = earlier.committing,
    cancelled = earlier.cancel and true,
    fields = small and small[2] or nil,
  }))
  return pack_with(job, { attempt = attempt, node = node, token = token, messages = { message },
    since = now, committing = earlier.committing, cancel = earlier.cancel })
end

local entries, is_open, records, none = {}, {}, {}, {}
for i = 1, #jobs, 5 do
  entries[#entries + 1] = jobs[i]
end
for i, earlier in ipairs(call('HMGET', prefix .. 'attempts', unpack(entries))) do
  local entry, node, token, bytes, job = unpack(jobs, i * 5 - 4, i * 5)
  if is_open[node] == nil then
    local member = load_record('nodes', node)
    is_open[node] = member and not member.draining
  end
  if is_open[node] then
    local known = earlier and cmsgpack.unpack(earlier) or none
    records[#records + 1] = entry
    records[#records + 1] = assign(known, entry, node, token, bytes, job)
  else
    signal({ kind = 'declined', entry = entry, token = token })
  end
end
if #records > 0 then
  call('HSET', prefix .. 'attempts', unpack(records))
end
return 1
