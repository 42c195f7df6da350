; What LLVM 22 can say and LLVM 14 cannot. Each `@show` prints a number, so that two builds can be compared.
source_filename = "modern"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%tagged = type { i8, i128, i16 }
%outer = type { i32, [2 x %tagged] }

$shared = comdat any

@format = private unnamed_addr constant [5 x i8] c"%ld\0A\00"
@pairs = global %outer { i32 1, [2 x %tagged] [%tagged { i8 2, i128 3, i16 4 }, %tagged { i8 5, i128 -6, i16 7 }] }
@wide = global i256 -340282366920938463463374607431768211457
@counter = internal thread_local(initialexec) global i64 40
@cell = global i32 7
@level = global float 1.5
@slot = global ptr @cell
@numbers = constant <4 x i32> <i32 10, i32 20, i32 30, i32 40>
@distances = internal constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @format to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@third = alias i32, getelementptr inbounds nuw (i8, ptr @numbers, i64 8)
@steps = internal constant [2 x ptr] [ptr blockaddress(@jump, %low), ptr blockaddress(@jump, %high)]
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @shared, ptr null }]

declare i32 @printf(ptr noundef readonly captures(none), ...) #1

define void @show(i64 range(i64 -9999999999999, 9999999999999) %x) {
  %ignored = call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define linkonce_odr void @shared() comdat {
  call void @show(i64 99)
  ret void
}

define internal i64 @jump(i64 %which) memory(read, errnomem: none) {
  %at = getelementptr nusw [2 x ptr], ptr @steps, i64 0, i64 %which
  %to = load ptr, ptr %at, !nonnull !0
  indirectbr ptr %to, [label %low, label %high]
low:
  ret i64 -1
high:
  ret i64 1
}

define void @fill(ptr dead_on_unwind writable sret([2 x i64]) initializes((0, 16)) %out, double nofpclass(nan inf) %x) {
  %whole = fptosi double %x to i64
  %lanes = insertelement <2 x i64> splat (i64 5), i64 %whole, i32 1
  store <2 x i64> %lanes, ptr %out, align 8
  ret void
}

define i32 @forward(ptr %text, ...) {
  %count = musttail call i32 (ptr, ...) @printf(ptr %text, ...)
  ret i32 %count
}

define void @flags(i32 %x) !dbg !4 {
    #dbg_value(i32 %x, !7, !DIExpression(DW_OP_LLVM_extract_bits_zext, 0, 8), !9)
  %odd = or disjoint i32 %x, 1, !dbg !9
    #dbg_value(!DIArgList(i32 %x, i32 %odd), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  %long = zext nneg i32 %odd to i64
  %byte = trunc nuw nsw i64 %long to i8
  %less = icmp samesign ult i8 %byte, 100
  br i1 %less, label %yes, label %no, !prof !1
no:
  ret void
yes:
  %order = call i64 @llvm.scmp.i64.i32(i32 %x, i32 %odd)
  call void @show(i64 %order)
  call void @show(i64 %long)
  ret void
}

define void @layouts() {
  %field = getelementptr %outer, ptr @pairs, i64 0, i32 1, i64 1, i32 2
  %start = ptrtoint ptr @pairs to i64
  %end = ptrtoint ptr %field to i64
  %offset = sub i64 %end, %start
  call void @show(i64 %offset)
  %all = load %outer, ptr @pairs
  %changed = insertvalue %outer %all, i16 70, 1, 1, 2
  store %outer %changed, ptr @pairs
  %last = load i16, ptr getelementptr (i8, ptr @pairs, i64 96)
  %last.wide = sext i16 %last to i64
  call void @show(i64 %last.wide)
  %big = load i256, ptr @wide
  %square = mul i256 %big, 36893488147419103232
  %top = ashr i256 %square, 190
  %top.low = trunc i256 %top to i64
  call void @show(i64 %top.low)
  ret void
}

define void @atomics() {
  %up = atomicrmw uinc_wrap ptr @cell, i32 7 seq_cst
  %down = atomicrmw volatile udec_wrap ptr @cell, i32 9 syncscope("singlethread") monotonic, align 4
  %less = atomicrmw usub_sat ptr @cell, i32 4 acquire
  %pair = cmpxchg weak ptr @cell, i32 0, i32 1 release acquire
  %old = atomicrmw xchg ptr @slot, ptr null monotonic
  %now = load atomic i32, ptr %old unordered, align 4
  %now.wide = zext i32 %now to i64
  call void @show(i64 %now.wide)
  %lower = atomicrmw fmax ptr @level, float 8.0 monotonic
  fence syncscope("singlethread") seq_cst
  %higher = load float, ptr @level
  %whole = fptosi float %higher to i64
  call void @show(i64 %whole)
  %own = call align 8 ptr @llvm.threadlocal.address.p0(ptr align 8 @counter)
  %count = load i64, ptr %own
  call void @show(i64 %count)
  ret void
}

define void @vectors() {
  %addresses = getelementptr i32, ptr @numbers, <4 x i64> <i64 3, i64 2, i64 1, i64 0>
  %some = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %addresses, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i32> splat (i32 1))
  %others = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 16 @numbers, <4 x i1> <i1 false, i1 true, i1 false, i1 false>, <4 x i32> zeroinitializer)
  %turned = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %others)
  %product = mul <4 x i32> %some, %turned
  %half = shufflevector <4 x i32> %product, <4 x i32> poison, <2 x i32> <i32 2, i32 poison>
  %first = extractelement <2 x i32> %half, i64 0
  %lane = getelementptr <4 x i32>, ptr @numbers, i64 0, i64 1
  %second = load i32, ptr %lane
  %aliased = load i32, ptr @third
  %sum = add i32 %first, %second
  %all = add i32 %sum, %aliased
  %all.wide = sext i32 %all to i64
  call void @show(i64 %all.wide)
  ret void
}

define void @classes(float %x, x86_fp80 %long) {
  br label %next
next:
  %bit = phi i32 [ 0, %0 ]
  %a = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %b = call i1 @llvm.is.fpclass.f32(float %x, i32 516)
  %c = call i1 @llvm.is.fpclass.f32(float %x, i32 144)
  %d = call i1 @llvm.is.fpclass.f32(float %x, i32 40)
  %e = call i1 @llvm.is.fpclass.f80(x86_fp80 %long, i32 264)
  %f = call i1 @llvm.is.fpclass.f80(x86_fp80 %long, i32 518)
  %always = fcmp true float %x, %x
  %v0 = insertelement <8 x i1> zeroinitializer, i1 %a, i32 %bit
  %v1 = insertelement <8 x i1> %v0, i1 %b, i32 1
  %v2 = insertelement <8 x i1> %v1, i1 %c, i32 2
  %v3 = insertelement <8 x i1> %v2, i1 %d, i32 3
  %v4 = insertelement <8 x i1> %v3, i1 %e, i32 4
  %v5 = insertelement <8 x i1> %v4, i1 %f, i32 5
  %v6 = insertelement <8 x i1> %v5, i1 %always, i32 6
  %bits = bitcast <8 x i1> %v6 to i8
  %bits.wide = zext i8 %bits to i64
  call void @show(i64 %bits.wide)
  ret void
}

define void @library(double %x) {
  %tan = call double @llvm.tan.f64(double %x)
  %scaled = call double @llvm.ldexp.f64.i32(double %tan, i32 10)
  %parts = call { double, i32 } @llvm.frexp.f64.i32(double %scaled)
  %exponent = extractvalue { double, i32 } %parts, 1
  %both = call { double, double } @llvm.sincos.f64(double %x)
  %cos = extractvalue { double, double } %both, 1
  %angle = call double @llvm.atan2.f64(double %cos, double %x)
  %most = call double @llvm.maximumnum.f64(double %angle, double 0x7FF8000000000000)
  %result = alloca [2 x i64], align 8
  call void @llvm.lifetime.start.p0(ptr %result)
  %thousands = fmul double %most, 1.000000e+03
  call void @fill(ptr sret([2 x i64]) %result, double %thousands)
  %at = getelementptr inbounds nuw i8, ptr %result, i64 8
  call void @llvm.assume(i1 true) [ "align"(ptr %at, i64 8), "nonnull"(ptr %at) ]
  %whole = load i64, ptr %at, !range !2
  call void @llvm.lifetime.end.p0(ptr %result)
  %exponent.wide = sext i32 %exponent to i64
  call void @show(i64 %exponent.wide)
  call void @show(i64 %whole)
  ret void
}

define i32 @main() #0 {
  call void @flags(i32 42)
  call void @layouts()
  call void @atomics()
  call void @vectors()
  call void @classes(float 0x7FF8000000000000, x86_fp80 0xK7FFFC000000000000000)
  call void @classes(float 0xFFF0000000000000, x86_fp80 0xKBFFF8000000000000000)
  call void @classes(float 0x36A0000000000000, x86_fp80 0xK7FFF8000000000000000)
  call void @classes(float -0.0, x86_fp80 0xK00000000000000000001)
  call void @library(double 0.5)
  %way = call i64 @jump(i64 1)
  %text = call ptr @llvm.load.relative.i32(ptr @distances, i32 0)
  %ignored = call i32 (ptr, ...) @forward(ptr %text, i64 %way)
  %doubled = call i64 asm inteldialect "lea $0, [$1 + $1]", "=r,r"(i64 21)
  call void @show(i64 %doubled)
  ret i32 0
}

attributes #0 = { nounwind uwtable(sync) "frame-pointer"="non-leaf" }
attributes #1 = { nofree nocallback }

!llvm.module.flags = !{!3, !10}
!llvm.dbg.cu = !{!5}

!0 = !{}
!1 = !{!"branch_weights", !"expected", i32 2000, i32 1}
!2 = !{i64 -5, i64 -1, i64 0, i64 10000}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "flags", file: !6, line: 1, type: !DISubroutineType(types: !{null, !8}), spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !5, keyInstructions: true)
!5 = distinct !DICompileUnit(language: DW_LANG_C17, file: !6, emissionKind: FullDebug)
!6 = !DIFile(filename: "modern.c", directory: "/src")
!7 = !DILocalVariable(name: "x", arg: 1, scope: !4, type: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DILocation(line: 2, column: 3, scope: !4, atomGroup: 1, atomRank: 1)
!10 = !{i32 8, !"PIC Level", i32 2}
