-- Publishes attempts' results and deletes their jobs. Each has four arguments: entry, token, event
-- and packed outcome. Returns a list with 1 for each, or 0 if its token has been revoked.
local publish_small, charge_all = small_events()
local tally, usages, messages, tokens = new_tally(), {}, {}, {}

-- A tenant's totals are one field, so it costs two calls. As with every count, a call that fails
-- does not cost the result.
local function add_usage(tenant, usage)
  local day = math.floor(now / DAY_MS)
  local key = USAGE .. decimal(day)
  local totals = redis.pcall('HGET', key, tenant)
  if not totals and (tonumber(redis.pcall('HLEN', key)) or 0) >= USAGE_TENANTS then
    tenant = OTHER_TENANTS
    totals = redis.pcall('HGET', key, tenant)
  end
  if type(totals) == 'table' then
    return
  end
  local jobs, run_ms, cpu_ms = (totals or ''):match('^(%d+) (%d+) (%d+)$')
  redis.pcall('HSET', key, tenant, string.format('%d %d %d', (jobs or 0) + usage.jobs,
    (run_ms or 0) + usage.run_ms, (cpu_ms or 0) + usage.cpu_ms))
  if not totals then
    redis.pcall('PEXPIRE', key, decimal((day + USAGE_DAYS + 1) * DAY_MS - now))
  end
end

local function note_result(entry, record, outcome)
  local job = record.job
  tally_result(tally, job, outcome, math.max(0, record.since - entry:match('^%d+')))
  if outcome.usage then
    usages[job.tenant] = usages[job.tenant] or {}
    for field, amount in pairs(outcome.usage) do
      add_to(usages[job.tenant], field, amount)
    end
  end
  if outcome.code == 'worker_lost' then
    bury(entry, 'worker_lost: job ' .. job.id .. ' of conversation ' .. job.conversation, 'bytes',
      decimal(job.bytes))
  end
end

local function finish(entry, token, event, packed)
  local record = not tokens[entry] and held_attempt(entry, token)
  if not record then
    return 0
  end
  local job, outcome = record.job, cmsgpack.unpack(packed)
  if outcome.erase_replies then
    -- Not DEL: a new stream's ids could start below a reader's cursor.
    redis.pcall('XTRIM', prefix .. 'reply:' .. job.conversation, 'MAXLEN', 0)
  end
  local publisher = #event <= LARGE_BYTES and publish_small
  if answer(entry, job.reply_to, job.id, event, job.tenant, publisher) then
    note_result(entry, record, outcome)
  end
  answer_waiting_cancel(record, outcome.status == 'cancelled', job.tenant)
  local sent = messages[record.node] or {}
  for _, message in ipairs(record.messages) do
    sent[#sent + 1] = message
  end
  messages[record.node], tokens[entry] = sent, token
  return 1
end

local answers, finished = {}, {}
for i = 2, #ARGV, 4 do
  answers[#answers + 1] = finish(unpack(ARGV, i, i + 3))
  if answers[#answers] == 1 then
    finished[#finished + 1] = ARGV[i]
  end
end
if #finished == 0 then
  return answers
end
charge_all()
save_tally(tally)
for tenant, usage in pairs(usages) do
  add_usage(tenant, usage)
end
for node, sent in pairs(messages) do
  withdraw_messages({ node = node, messages = sent })
end
call('HDEL', prefix .. 'attempts', unpack(finished))
-- One signal for each job is what a scheduler of any release understands.
for i, entry in ipairs(finished) do
  signal({ kind = 'finished', entry = entry, token = tokens[entry] }, i < #finished)
end
return answers
