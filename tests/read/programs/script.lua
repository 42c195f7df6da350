local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
print(fib(20), 7 // 2, -7 % 3, 2 ^ 0.5, 1 << 62, math.maxinteger + 1, 0 / 0 ~= 0 / 0)
print(string.format("%5.2f %q %x %a", math.pi, "a\nb", 255, 1.5), ("abc"):rep(3, "-"):upper())
print(("hello, world"):gsub("(%w+)", "<%1>"), utf8.char(0x20ac), utf8.len("grüß"))
print(string.unpack("<i3d", string.pack("<i3d", -5, 2.5)))

local numbers = {}
for i = 1, 1000 do numbers[i] = i * 7919 % 1009 end
table.sort(numbers, function(x, y) return x > y end)
print(table.concat(numbers, ",", 1, 8), select("#", table.unpack(numbers)))

print(pcall(error, { code = 1 }) == false, select(2, pcall(function() return {} + 1 end)))
local squares = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i * i) end end)
print(squares(), squares(), squares())

local collected = 0
for _ = 1, 100 do setmetatable({}, { __gc = function() collected = collected + 1 end }) end
collectgarbage()
do local _ <close> = setmetatable({}, { __close = function() print("closed", collected) end }) end
print(load(string.dump(function(...) return math.max(...) end))(3, 9.5, 4))
