-- A job stays in the jobs stream until it has its result. Once it is assigned or cancelled it also
-- has a record in the `attempts` hash, under its entry id:
--   job         what the scheduler says of it: id, conversation, tenant, reply_to, op, lane
--   attempt     how many times it has been assigned
--   node, token who holds it now; absent between attempts
--   worker      which of that node's workers has started it
--   messages    the ids of what was sent to that node about it
--   committing  "life:number", the journal entry that some attempt was allowed to create
--   cancel      the cancel job that waits for this one's outcome, with both of its answers

local function held_attempt(entry, token)
  local record = load_record('attempts', entry)
  return record and record.token == token and record
end

local function withdraw_messages(record)
  if record.node then
    call('XDEL', prefix .. 'node:' .. record.node, unpack(record.messages))
  end
end

-- Revokes the token and hands the job back to the scheduler.
local function release(entry, record, reason)
  withdraw_messages(record)
  local token = record.token
  record.node, record.token, record.messages, record.worker = nil, nil, nil, nil
  count(STATS, 'attempts_lost')
  save_record('attempts', entry, record)
  signal({ kind = 'released', entry = entry, token = token, reason = reason,
    committing = record.committing, cancelled = record.cancel and true })
end

-- Deleting the entry is what decides that a job gets its result, so it can get only one.
local function answer(entry, reply_to, id, event, tenant, publisher)
  local first = call('XDEL', prefix .. 'jobs', entry) == 1
  if first and event ~= '' then
    (publisher or publish)(tenant, reply_to, id, event)
  end
  return first
end

local function answer_cancel(entry, reply_to, id, event, tenant)
  if answer(entry, reply_to, id, event, tenant) then
    count_result({ op = 'cancel' }, { status = 'ok' })
  end
end

local function answer_waiting_cancel(record, was_cancelled, tenant)
  local cancel = record.cancel
  if cancel then
    local event = was_cancelled and cancel.yes or cancel.no
    answer_cancel(cancel.entry, cancel.reply_to, cancel.id, event, tenant)
  end
end

local function bury(entry, reason, ...)
  local kept = call('HGET', prefix .. 'config', 'dead_letters') or 1000
  call('XADD', prefix .. 'dead', 'MAXLEN', kept, '*', 'reason', reason, 'entry', entry, ...)
  count(STATS, 'dead_letters')
end

local function remove_node(node, reason)
  for entry, record in pairs(all_records('attempts')) do
    if record.node == node then
      release(entry, record, reason)
    end
  end
  call('DEL', prefix .. 'node:' .. node)
  call('ZREM', prefix .. 'leases', node)
  call('HDEL', prefix .. 'nodes', node)
  signal({ kind = 'node', node = node, reason = reason })
end
