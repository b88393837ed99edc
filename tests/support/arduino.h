// Enough of Arduino to run the example sketch on this computer, with its serial line on standard input and output.
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

typedef unsigned char byte;
enum { LOW, OUTPUT, INPUT_PULLUP, A0 };

struct {
  void begin(long) {}
  bool available() {
    pollfd input = {0, POLLIN};
    return poll(&input, 1, 5) > 0;
  }
  char read() {
    char each;
    if (::read(0, &each, 1) != 1) exit(0);
    return each;
  }
  void println(const char *text = "") { dprintf(1, "%s\r\n", text); }
} Serial;

void pinMode(int, int) {}
void digitalWrite(int, int) {}
int digitalRead(int) { return access("pressed", F_OK) != 0; }
int analogRead(int) { return 146; }
unsigned long millis() { return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1); }
char *dtostrf(double number, int, int digits, char *text) { return sprintf(text, "%.*f", digits, number), text; }

void setup(), loop();
int main() {
  for (setup();;) loop();
}
