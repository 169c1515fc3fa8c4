// Expected values are ONNX Runtime's: at the nearest version and in the layout for which it has a kernel.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Recurrent, EveryVersion) {
  const OpCase cases[] = {
      {"RNN-1",
       1,
       R"(y, y1 = RNN<hidden_size=1, output_sequence=1>(x, x1, x2))",
       {"float[2,1,1] {0.5,-1}", "float[1,1,1] {0.5}", "float[1,1,1] {1}"},
       {"float[2,1,1,1] {0.244919,-0.249689}", "float[1,1,1] {-0.249689}"}},
      {"RNN both ways, with an empty sequence",
       7,
       R"(y, y1 = RNN<hidden_size=1, direction="bidirectional">(x, x1, x2, x3, x4, x5))",
       {"float[3,2,1] {-1,-0.75,0.75,1,-0.5,-0.5}", "float[2,1,1] {0.75,-0.25}", "float[2,1,1] {-0.5,0.75}",
        "float[2,2] {-0.5,-0.25,0.25,0}", "int32[2] {2,0}", "float[2,2,1] {-1,-1,0.75,0.5}"},
       {"float[3,2,2,1] {-0.761594,0,0.723976,0,0.190925,0,0.5546,0,0,0,0,0}",
        "float[2,2,1] {0.190925,0,0.723976,0}"}},
      {"RNN batch first",
       14,
       R"(y, y1 = RNN<hidden_size=1, layout=1>(x, x1, x2))",
       {"float[2,2,1] {0.75,0,0.25,-0.5}", "float[1,1,1] {0.5}", "float[1,1,1] {0.75}"},
       {"float[2,2,1,1] {0.358357,0.262478,0.124353,-0.155464}", "float[2,1,1] {0.262478,-0.155464}"}},
      {"RNN clipped, in reverse",
       22,
       R"(y, y1 = RNN<hidden_size=1, clip=0.25, direction="reverse">(x, x1, x2))",
       {"float[2,1,2] {-0.75,-0.5,-0.75,0}", "float[1,1,2] {1,-0.75}", "float[1,1,1] {-0.25}"},
       {"float[2,1,1,1] {-0.244919,-0.244919}", "float[1,1,1] {-0.244919}"}},
      {"GRU-1",
       1,
       R"(y, y1 = GRU<hidden_size=1, output_sequence=1>(x, x1, x2))",
       {"float[2,1,1] {-0.25,1}", "float[1,3,1] {-0.75,0,-0.5}", "float[1,3,1] {-1,0.5,-1}"},
       {"float[2,1,1,1] {0.0563645,-0.317412}", "float[1,1,1] {-0.317412}"}},
      {"GRU both ways, with an empty sequence",
       7,
       R"(y, y1 = GRU<hidden_size=1, direction="bidirectional">(x, x1, x2, x3, x4, x5))",
       {"float[3,2,1] {-0.5,0,0,-0.75,1,0.5}", "float[2,3,1] {1,-1,0.5,-0.5,0,1}",
        "float[2,3,1] {-0.5,0.5,-0.75,-0.5,1,-0.25}",
        "float[2,6] {0,-0.5,-0.75,-0.25,0.25,0,0.5,-0.25,0.25,0.5,1,-0.25}", "int32[2] {2,0}",
        "float[2,2,1] {-1,0.5,0,0.75}"},
       {"float[3,2,2,1] {-0.767289,0,-0.102914,0,-0.642977,0,0,0,0,0,0,0}",
        "float[2,2,1] {-0.642977,0,-0.102914,0}"}},
      {"GRU batch first",
       14,
       R"(y, y1 = GRU<hidden_size=1, layout=1>(x, x1, x2))",
       {"float[2,2,1] {0,-0.25,-1,0}", "float[1,3,1] {0.25,0.5,0.75}", "float[1,3,1] {-0.75,0.25,0.75}"},
       {"float[2,2,1,1] {0,-0.0955615,-0.357066,-0.257446}", "float[2,1,1] {-0.0955615,-0.257446}"}},
      {"GRU clipped, in reverse",
       22,
       R"(y, y1 = GRU<hidden_size=1, clip=0.25, direction="reverse">(x, x1, x2))",
       {"float[2,1,2] {-0.5,-0.25,0.75,0.25}", "float[1,3,2] {0,0.5,0,1,0.5,-1}",
        "float[1,3,1] {-0.75,0,0.75}"},
       {"float[2,1,1,1] {0.0370701,0.0582955}", "float[1,1,1] {0.0370701}"}},
      {"LSTM-1",
       1,
       R"(y, y1, y2 = LSTM<hidden_size=1, output_sequence=1>(x, x1, x2))",
       {"float[2,1,1] {-1,0.5}", "float[1,4,1] {0.5,0.75,0.75,-0.75}", "float[1,4,1] {0,0.75,-0.25,-0.75}"},
       {"float[2,1,1,1] {0.0754898,-0.0529715}", "float[1,1,1] {-0.0529715}", "float[1,1,1] {-0.0875976}"}},
      {"LSTM both ways, with an empty sequence",
       7,
       R"(y, y1, y2 = LSTM<hidden_size=1, direction="bidirectional">(x, x1, x2, x3, x4, x5))",
       {"float[3,2,1] {0,-1,-0.75,0.75,0.5,0.75}", "float[2,4,1] {0.75,0.75,-0.5,0,0.25,-0.5,1,-1}",
        "float[2,4,1] {0.75,0.25,-0.5,0.5,-0.25,0.75,1,-0.5}",
        "float[2,8] {0,-0.75,0.5,0.25,0.75,0.75,1,1,1,-0.75,-1,0,-0.25,1,0.75,-0.25}", "int32[2] {2,0}",
        "float[2,2,1] {0.25,0.25,1,-1}"},
       {"float[3,2,2,1] {0.288537,0,-0.0926613,0,0.299445,0,0,0,0,0,0,0}",
        "float[2,2,1] {0.299445,0,-0.0926613,0}", "float[2,2,1] {1.06722,0,-0.166344,0}"}},
      {"LSTM batch first",
       14,
       R"(y, y1, y2 = LSTM<hidden_size=1, layout=1>(x, x1, x2))",
       {"float[2,2,1] {0,0.5,0,1}", "float[1,4,1] {1,0.75,0,0.75}", "float[1,4,1] {-1,0.25,-0.5,-0.5}"},
       {"float[2,2,1,1] {0,0.130052,0,0.294497}", "float[2,1,1] {0.130052,0.294497}",
        "float[2,1,1] {0.223063,0.464331}"}},
      {"LSTM clipped, in reverse",
       22,
       R"(y, y1, y2 = LSTM<hidden_size=1, clip=0.25, direction="reverse">(x, x1, x2))",
       {"float[2,1,2] {0.5,0.5,0.75,-0.75}", "float[1,4,2] {0.75,0.75,-0.5,-1,0.5,0.75,0,-0.75}",
        "float[1,4,1] {-0.75,-0.25,0.5,-0.5}"},
       {"float[2,1,1,1] {-0.0300939,0.0685017}", "float[1,1,1] {-0.0300939}", "float[1,1,1] {-0.0688438}"}},
      {"linear_before_reset",
       3,
       R"(y = GRU<hidden_size=1, linear_before_reset=1>(x, x1, x2, x3))",
       {"float[2,1,1] {-1,0.5}", "float[1,3,1] {0.5,-0.75,0.25}", "float[1,3,1] {-0.25,0,-1}",
        "float[1,6] {0.25,-0.5,0,-0.25,0.25,-1}"},
       {"float[2,1,1,1] {-0.437353,-0.286756}"}},
      {"peepholes and coupled gates",
       14,
       R"(y = LSTM<hidden_size=1, input_forget=1>(x, x1, x2, , , x3, x4, x5))",
       {"float[2,1,1] {-0.25,0.25}", "float[1,4,1] {0.5,-0.25,-1,0.5}", "float[1,4,1] {0,0.25,-0.75,-0.25}",
        "float[1,1,1] {0.75}", "float[1,1,1] {0.75}", "float[1,3] {-0.5,0.25,-1}"},
       {"float[2,1,1,1] {0.197679,0.109302}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Recurrent, EdgesWorkedFromTheSpecification) {
  const std::string one = "float[1,1,1] {1}";
  const OpCase cases[] = {
      {"doubles, and no hidden_size",
       14,
       R"(y = RNN<activations=["Affine"], activation_alpha=[2.0]>(x, x1, x2))",
       {"double[2,1,1] {1,3}", "double[1,1,1] {1}", "double[1,1,1] {0.5}"},
       {"double[2,1,1,1] {2,8}"}},
      {"empty batch", 14, "y = RNN(x, x1, x2)", {"float[2,0,1] {}", one, one}, {"float[2,1,0,1] {}"}},
      {"too long", 14, "y = RNN(x, x1, x2, , x3)", {one, one, one, "int32[1] {2}"}, {}, "outside [0, 1]"},
      {"too few gates", 14, "y = LSTM(x, x1, x2)", {one, one, one}, {}, "input 'W'"},
      {"unknown activation",
       14,
       R"(y = RNN<activations=["Sin"]>(x, x1, x2))",
       {one, one, one},
       {},
       "none of Relu"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Recurrent, AnEmptyListOfActivationsMeansTheDefaults) {
  const std::string one = "float[1,1,1] {1}";
  const OpCase tanh_of_one = {"",
                              14,
                              "y = RNN<activations: strings = []>(x, x1, x2)",
                              {one, one, one},
                              {"float[1,1,1,1] {0.7615942}"}};
  EXPECT_TRUE(holds_at_own_opset(tanh_of_one));
  EXPECT_TRUE(moves_to(tanh_of_one, {14, {"RNN"}}));
}

}  // namespace
}  // namespace nnferry
