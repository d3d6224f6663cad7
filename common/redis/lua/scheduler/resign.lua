-- Gives up the scheduler's lease, so that a stand-by need not wait for it to run out.
if leads(ARGV[2]) then
  call('DEL', prefix .. 'scheduler')
end
return 1
