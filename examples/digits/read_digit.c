#include <stdio.h>

#include "digits.h"

int main(void) {
  const char* seven = "..#####......##......#....#####....##......#.......#......##....";
  float pixels[DIGITS_INPUT_0_ELEMENTS], scores[DIGITS_OUTPUT_0_ELEMENTS];
  for (int i = 0; i < DIGITS_INPUT_0_ELEMENTS; ++i) pixels[i] = seven[i] == '#' ? 1.0F : 0.0F;

  digits_model* model = digits_create(1);
  const void* inputs[] = {pixels};
  void* outputs[] = {scores};
  if (digits_run(model, NULL, inputs, outputs) != DIGITS_OK) return 1;
  digits_destroy(model);

  int best = 0;
  for (int digit = 1; digit < 10; ++digit) best = scores[digit] > scores[best] ? digit : best;
  printf("This is a %d.\n", best);
  return 0;
}
