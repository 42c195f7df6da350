; Intrinsics, attributes and metadata that compilers seldom write, and for which LLVM has rules.
target triple = "x86_64-unknown-linux-gnu"

@own = thread_local global i32 0
@plain = global i32 0
@far = external global i8, !absolute_symbol !0

define double @strict(double %x, float %y, i32 %n) strictfp {
  %sum = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %wide = call double @llvm.experimental.constrained.fpext.f64.f32(float %y, metadata !"fpexcept.maytrap") strictfp
  %short = call float @llvm.experimental.constrained.fptrunc.f32.f64(double %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %less = call i1 @llvm.experimental.constrained.fcmp.f64(double %x, double %wide, metadata !"olt", metadata !"fpexcept.strict") strictfp
  ret double %sum
}

define i32 @numbers(i32 %a, float %y, <4 x ptr> %all, <4 x i1> %mask) !kcfi_type !1 {
  %product = call i32 @llvm.smul.fix.i32(i32 %a, i32 %a, i32 7)
  %quotient = call i32 @llvm.udiv.fix.sat.i32(i32 %a, i32 %product, i32 32)
  %whole = call i64 @llvm.lround.i64.f32(float %y)
  %class = call i1 @llvm.is.fpclass.f32(float %y, i32 3)
  %order = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %quotient)
  %lanes = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %all, <4 x i1> %mask, <4 x i32> poison)
  ret i32 %quotient
}

define void @memory(ptr %p, i64 %bits, ...) "branch-target-enforcement" "frame-pointer"="all" {
  %list = alloca [24 x i8], align 16
  call void @llvm.va_start.p0(ptr %list)
  %mine = call ptr @llvm.threadlocal.address.p0(ptr @own)
  %rounded = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 %bits)
  call void @llvm.prefetch.p0(ptr @plain, i32 0, i32 3, i32 1)
  call void @llvm.assume(i1 true) ["align"(ptr %p, i64 16)]
  %old = load i32, ptr %mine, align 4, !noalias.addrspace !2
  store i32 %old, ptr %rounded, align 4, !mmra !3
  %sum = add i32 %old, 1
  %result = call double @strict(double 1.0, float 2.0, i32 %sum), !callsite !4
  ret void
}

!0 = !{i64 0, i64 256}
!1 = !{i32 12345}
!2 = !{i32 5, i32 6}
!3 = !{!"scope", !"local"}
!4 = !{i64 77}
