-- Gives a job to a node under a new token. The payload stays in the jobs stream.
local term, entry, node, token, job = unpack(ARGV, 2)

if not leads(term) then
  return nil
end
local member = load_record('nodes', node)
if not member or member.draining then
  signal({ kind = 'declined', entry = entry, token = token })
  return 1
end

local record = load_record('attempts', entry) or {}
record.job, record.attempt = cmsgpack.unpack(job), (record.attempt or 0) + 1
record.node, record.token, record.messages, record.since = node, token, {}, now
-- A small payload goes along, which saves the node a round trip. A large one would stall Redis here.
local small = record.job.bytes <= 16384 and call('XRANGE', prefix .. 'jobs', entry, entry)[1]
tell_node(record, {
  kind = 'job',
  entry = entry,
  token = token,
  job = record.job,
  attempt = record.attempt,
  queue_ms = math.max(0, now - tonumber(entry:match('^%d+'))),
  settle = record.committing,
  cancelled = record.cancel and true,
  fields = small and small[2] or nil,
})
save_record('attempts', entry, record)
return 1
