-- Returns the numbers of waiting jobs, running jobs and workers.
local running, workers = 0, 0
for _, record in pairs(all_records('attempts')) do
  running = running + (record.node and 1 or 0)
end
for node, member in pairs(all_records('nodes')) do
  if tonumber(call('ZSCORE', prefix .. 'leases', node)) > now then
    workers = workers + member.workers
  end
end
return { math.max(0, call('XLEN', prefix .. 'jobs') - running), running, workers }
