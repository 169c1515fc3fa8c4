R"rows(
== Reshape
Op(T[1,4,6,8], {1,4,48})
Op([1,4,6,8], {1,-1})
Op([1,4,6,8], {0,0,-1})
Op([1,4,6,8], {-1})
Op([1,4,6,8], {24,8})
Op([4,6,8], {1,4,6,8})
Op([1,6,8], {1,6,2,4})
Op([6,8], {1,6,8})
Op([1,4,6,8], {1,2,2,6,8})
Op([1,4,6,8], {1,2,2,2,3,8})
Op<allowzero=1>([1,4,6,8], {1,4,48})
== Flatten
Op(T[1,4,6,8])
Op([1,6,8])
Op<axis=2>([1,4,6,8])
Op<axis=-1>([1,4,6,8])
Op<axis=2>([1,12])
== Squeeze
Op(T[1,4,1,8], {2})
Op([1,4,1,1], {2,3})
Op([1,6,1], {-1})
Op([1,6,8], {0})
Op([1,4,1,6,8], {2})
Op([1,4,1,8])
== Unsqueeze
Op(T[1,6,8], {2})
Op([1,8], {1,2})
Op([1,8], {-1})
Op([6,8], {0})
Op([1,4,6,8], {2})
== Transpose
Op<perm=[0,2,3,1]>(T[1,4,6,8])
Op<perm=[0,3,1,2]>([1,4,6,8])
Op<perm=[0,2,1,3]>([1,4,6,8])
Op<perm=[0,1,3,2]>([1,4,6,8])
Op<perm=[2,0,1,3]>([1,4,6,8])
Op<perm=[0,2,1]>([1,6,8])
Op<perm=[1,0,2]>([1,6,8])
Op<perm=[1,0]>([6,8])
Op([6,8])
Op<perm=[0,2,1,3,4]>([1,2,4,6,8])
Op<perm=[2,0,3,1,4]>([1,6,3,2,4])
Op<perm=[0,1,3,2,4,5]>([1,2,3,2,3,4])
Op<perm=[0,3,1,2]>(uint8[1,4,6,3]~0..255)
== Concat
Op<axis=-1>(T[*], T[*])
Op<axis=1>([1,4,6,8], [1,2,6,8], [1,3,6,8])
Op<axis=2>([1,4,6,8], [1,4,2,8])
Op<axis=0>([1,6,8], [1,6,8])
Op<axis=1>(const [1,1,8], Neg([1,6,8]))
== Split
Op:2<axis=-1,num_outputs=2>(T[*])
Op:2<axis=1>([1,4,6,8], {1,3})
Op:3<axis=2>([1,6,8], {2,2,4})
Op:3<axis=2,num_outputs=3>([1,6,9])
Op:2<axis=0>([2,6,8], {1,1})
== Slice
Op(T[*], {1}, {-1}, {-1})
Op([1,4,6,8], {1}, {3}, {1}, {1})
Op([1,4,6,8], {1,2}, {4,9223372036854775807}, {2,3}, {1,1})
Op([1,4,6,8], {0,1,0,0}, {1,3,6,4})
Op([1,4,6,8], {0}, {8}, {3}, {2})
Op([1,4,6,8], {7}, {-9}, {3}, {-1})
Op([3,6,8], {1}, {2}, {0}, {1})
== Gather
Op(const T[12,8], int64[1,6]~0..9)
Op(const [12,8], int32[1,6]~0..9)
Op(const [12,8], int64[6]~0..9)
Op(const [7,8], int64[1,6]~0..6)
Op(const uint8[12,8]~0..255, int64[1,6]~0..9)
Op<axis=1>(T[1,12,8], 2)
Op<axis=1>([1,12,8], -1)
Op<axis=1>([1,4,6,8], {2,0,3})
Op<axis=3>([1,4,6,8], {2,0,3})
Op<axis=1>([1,6,8], {2,0,3})
Op<axis=-1>([1,4,6,8], 2)
Op<axis=1>([1,12,8], int64[3]~0..5)
Op([3,6,8], 1)
Op<axis=0>([3,6,8], 1)
Op<axis=0>([3,1,2,6,4], 1)
Add([4,5], Op(const [12], int64[4,5]~0..9))
Op([6,8], int64[2,2]{1,0,5,3})
Add([6,8], Op([12,8], int64[6]~0..9))
== GatherElements
Op<axis=1>(T[1,12,8], int64[1,3,8]~0..5)
Op<axis=1>([1,12,8], int32[1,3,8]~0..5)
Op<axis=1>([1,12], int64[1,3]~0..7)
Op<axis=-1>([1,4,6,12], int64[1,4,6,3]~0..7)
Op<axis=1>([1,12,8], const int64[1,3,8]~0..5)
== GatherND
Op(T[4,6,8], const int64[3,2]~0..3)
Op([1,8], int64[1,1,1,2,2]{0,5,0,2})
Op<batch_dims=1>([2,6,8], const int64[2,3,1]~0..5)
== ScatterElements
Op<axis=1>(T[1,8], int64[1,3]{5,0,2}, T[1,3])
Op<axis=1>([1,8], int32[1,3]{5,0,2}, [1,3])
Op<axis=-1>([1,1,8], int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=-1>([1,1,8], fed int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=-1>(const [1,1,8], fed int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=2>(const [1,1,8], fed int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=2>([1,1,8], fed int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=2>([1,1,8], int64[1,1,3]{5,0,2}, [1,1,3])
Op<axis=1,reduction="add">([1,8], int64[1,3]{5,0,5}, [1,3])
Op<axis=1,reduction="mul">([1,8], int64[1,3]{5,0,5}, [1,3])
Op<axis=1,reduction="max">([1,8], int64[1,3]{5,0,5}, [1,3])
Op<axis=1,reduction="min">([1,8], int64[1,3]{5,0,5}, [1,3])
== Scatter 10
Op<axis=1>(T[1,8], int64[1,3]{5,0,2}, T[1,3])
== ScatterND
Op(T[1,6,8], int64[1,2,2]{0,4,0,1}, T[1,2,8])
Op<reduction="add">([1,6,8], int64[1,2,2]{0,4,0,4}, [1,2,8])
Op<reduction="mul">([1,6,8], int64[1,2,2]{0,4,0,4}, [1,2,8])
Op<reduction="max">([1,6,8], int64[1,2,2]{0,4,0,4}, [1,2,8])
Op<reduction="min">([1,6,8], int64[1,2,2]{0,4,0,4}, [1,2,8])
== TensorScatter
Op(T[1,2,6,4], T[1,2,2,4], {3})
== Expand
Op(T[1,4,1,8], {1,4,6,8})
Op([1,6,1], {1,1,8})
Op([1,8], {1,6,8})
Op([1,1,8], {4,6,8})
Op([1,2,1,6,8], {1,2,3,6,8})
== Tile
Op(T[1,4,6,8], {1,1,2,3})
Op([1,6,1], {1,1,4})
Op([1,8], {3,1})
== Pad
Op(T[1,4,6,8], {0,0,1,2,0,0,2,1})
Op([1,4,6,8], {0,0,1,2,0,0,2,1}, 1.5)
Op([1,4,6,8], {0,1,0,0,0,2,0,0})
Op([1,4,8], {0,0,2,0,0,1})
Op([1,4,6,8], {0,0,-1,1,0,0,1,-1})
Op([1,4,6,8], {1,2,2,1}, _, {2,3})
Op<mode="reflect">([1,4,6,8], {0,0,1,2,0,0,2,1})
Op<mode="reflect">([1,4,8], {0,0,2,0,0,1})
Op<mode="reflect">([1,8], {0,2,0,1})
Op<mode="edge">([1,8], {0,2,0,1})
Op<mode="edge">([1,4,8], {0,0,2,0,0,1})
Op<mode="edge">([1,4,6,8], {0,0,1,2,0,0,2,1})
Op<mode="wrap">([1,4,6,8], {0,0,1,2,0,0,2,1})
== CenterCropPad
Op<axes=[2,3]>(T[1,4,6,8], {4,10})
== DepthToSpace
Op<blocksize=2>(T[1,8,3,4])
Op<blocksize=2,mode="CRD">([1,8,3,4])
== SpaceToDepth
Op<blocksize=2>(T[1,4,6,8])
== Trilu
Op(T[1,4,6,8])
Op<upper=0>([6,8], 1)
== ReverseSequence
Op(T[6,2,4], {6,3})
Op<batch_axis=0,time_axis=1>([2,6,4], {6,3})
== OneHot
Op(int64[1,6]~0..3, 4, T[2]{0,1})
Op<axis=1>(int64[1,6]~0..3, 4, [2]{0,1})
== Compress
Op<axis=1>(T[1,4,8], fed bool[4]{1,0,1,1})
== NonZero
Op(T[1,8]~0..1)
== Unique
Op:4(T[8]~0..4)
Op:4<sorted=0>([8]~0..4)
== Shape Size
Add([1,4], Cast<to=1>(Op(T[1,4,6,8])))
== Shape
Add([1,2], Cast<to=1>(Op<start=1,end=3>([1,4,6,8])))
== EyeLike
Op(T[4,4])
== ConstantOfShape
Add([1,4], Op<value=float[1]{1.5}>({1,4}))
== Range
Op(T{1}, fed T{9}, T{2})
Add([1,4], Op(1.0, 9.0, 2.0))
== Constant
Add([1,4], Op<value=float[4]{1,2,3,4}>())

== If
Op<then_branch=a()=>(float[1,8] p){p=Relu(x)},else_branch=b()=>(float[1,8] q){q=Neg(x)}>(Less(ReduceMin<keepdims=0>(x=[1,8]), 0.0))
== Loop
Op<body=b(int64 i,bool c,float[1,8] s)=>(bool d,float[1,8] t){d=Identity(c) t=Add(s,s)}>(3, bool{1}, [1,8])
== Scan
Op:2<num_scan_inputs=1,body=b(float[8] s,float[8] e)=>(float[8] t,float[8] u){t=Add(s,e) u=Neg(t)}>([8], [3,8])
== SequenceConstruct SequenceAt
SequenceAt(SequenceConstruct([1,8], [1,8]), 1)
== SplitToSequence
SequenceAt(Op<axis=1>([1,4,8], {1,3}), 1)
== ConcatFromSequence
Op<axis=1>(SequenceConstruct([1,8], [1,8]))
Op<axis=1,new_axis=1>(SequenceConstruct([1,8], [1,8]))
== SequenceEmpty SequenceInsert
SequenceAt(SequenceInsert(SequenceEmpty(), [1,8]), 0)
== SequenceErase
SequenceAt(Op(SequenceConstruct([1,8], [1,8]), 0), 0)
== SequenceLength
Op(SequenceConstruct([1,8], [1,8]))
== SequenceMap
SequenceAt(Op<body=b(float[1,8] e)=>(float[1,8] t){t=Neg(e)}>(SequenceConstruct([1,8], [1,8])), 1)
== Optional OptionalGetElement
OptionalGetElement(Optional([1,8]))
== OptionalHasElement
Op(Optional([1,8]))

== StringConcat
Op(fed string[2]{"a","b"}, string[2]{"c","d"})
== StringSplit
Op:2(fed string[2]{"a b","c d"})
== StringNormalizer
Op<case_change_action="NONE",is_case_sensitive=1,stopwords=["a"],locale="C">(fed string[2]{"a","b"})
== RegexFullMatch
Op<pattern="a+">(fed string[2]{"aa","b"})
== TfIdfVectorizer
Op<mode="TF",min_gram_length=1,max_gram_length=1,max_skip_count=0,ngram_counts=[0],ngram_indexes=[0,1],pool_int64s=[1,2]>(int64[1,8]~0..3)
)rows"
