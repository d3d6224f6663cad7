-- Announces jobs, and notes how far that has got so that a successor does not announce them again.
-- `jobs` is a msgpack list with five items for each: entry, tenant, reply_to, id and event.
local term, jobs = ARGV[2], cmsgpack.unpack(ARGV[3])

if not leads(term) then
  return nil
end
call('SET', prefix .. 'accepted', jobs[#jobs - 4])
local publish_small, charge_all = small_events()
for i = 1, #jobs, 5 do
  publish_small(unpack(jobs, i + 1, i + 4))
end
charge_all()
return 1
