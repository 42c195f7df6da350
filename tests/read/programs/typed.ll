; LLVM 14's spelling, as a person might type it: in any order, and with what only that version has.
%number = type i32
%"the pool" = type { [2 x %node] }
%node = type { %number, %node* }

define i32 @main() {
  %list = call %node* @push(%node* null, i32 3)  ; a comment after an instruction
  call %node* @push(%node* %list, i32 4)
  br label %sum

done:
  call void @show(i32 %total)
  call void @show(i32 zext (i1 icmp eq (void ()* @absent, void ()* null) to i32))
  %bytes = bitcast %"the pool"* @pool to i8*
  %second = getelementptr i8, i8* %bytes, i64 ptrtoint (%node* getelementptr (%node, %node* null, i32 1) to i64)
  %as.number = bitcast i8* %second to %number*
  %four = load %number, %number* %as.number, !tbaa !3
  %shown = bitcast void (i32)* @show to void (i32, i32)*
  call void %shown(i32 %four, i32 0)
  call void bitcast (void (i32)* @show to void (i32, i8)*)(i32 8, i8 0)
  ret i32 0

sum:
  %at = phi %node* [ %1, %0 ], [ %next, %sum ]
  %so.far = phi i32 [ select (i1 icmp ne (void ()* @absent, void ()* null), i32 0, i32 100), %0 ], [ %total, %sum ]
  %whole = load %node, %node* %at
  %value = extractvalue %node %whole, 0   %next = extractvalue %node %whole, 1
  %total = add nsw i32 %so.far,
                       %value
  %is.last = icmp eq %node* %next, null
  br i1 %is.last, label %done, label %sum, !llvm.loop !0
}

define internal %node* @push(%node* %next, i32) {
"the entry":
  %count = atomicrmw add i32* @0, i32 1 monotonic
  %new = getelementptr inbounds %"the pool", %"the pool"* @pool, i32 0, i32 0, i32 %count
  %made = alloca %node
  %some = insertvalue %node undef, i32 %0, 0
  %all = insertvalue %node %some, %node* %next, 1
  store %node %all, %node* %made
  %to = bitcast %node* %new to i8*
  %from = bitcast %node* %made to i8*
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 8 %to, i8* %from, i64 16, i1 false)
  switch i32 %count, label %end [ i32 0, label %end  i32 7, label %never ]
never:
  unreachable
end:
  %same = phi %node* [ %new, %"the entry" ], [ %new, %"the entry" ]
  ret %node* %same
}

define void @show(i32 %x) #0 {
  call i32 (i8*, ...) @printf(i8* getelementptr ([4 x i8], [4 x i8]* @"a format", i32 0, i32 0), i32 %x)
  ret void
}

@0 = private global i32 0
@pool = internal global %"the pool" zeroinitializer
@"a format" = private constant [4 x i8] c"%d\0a\00"
@llvm.used = appending global [1 x i8*] [i8* bitcast (%"the pool"* @pool to i8*)], section "llvm.metadata"

declare i32 @printf(i8* nocapture, ...)
declare extern_weak void @absent()
declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1 immarg) argmemonly

attributes #0 = { noinline alignstack=16 }

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!3 = !{!4, !4, i64 0}
!4 = !{!"int", !5, i64 0}
!5 = !{!"root"}
