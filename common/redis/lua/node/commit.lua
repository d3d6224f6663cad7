-- Lets an attempt create a journal entry, and remembers which, so that it can be settled if the
-- attempt is lost. From here on a cancel comes too late. Returns "go", "cancelled" or "revoked".
-- With an empty mark it only answers.
local entry, token, mark, records_cancel = unpack(ARGV, 2)

local record = held_attempt(entry, token)
if not record then
  return 'revoked'
end
if record.cancel and records_cancel ~= '1' then
  return 'cancelled'
end
if mark ~= '' then
  record.committing = mark
  save_record('attempts', entry, record)
end
return 'go'
