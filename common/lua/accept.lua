-- Announces a job, and notes how far that has got so that a successor does not announce it again.
local term, entry, reply_to, id, event = unpack(ARGV, 2)

if not leads(term) then
  return nil
end
call('SET', prefix .. 'accepted', entry)
publish(reply_to, id, event)
return 1
