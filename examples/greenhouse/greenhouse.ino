// A board for peis: a TMP36 thermometer on A0, a button from pin 2 to ground, and a lamp on pin 13.
// docs/how-to/connect-an-arduino.md defines the lines. To add a port, describe it in describe(), and report or obey it below.

const byte BUTTON = 2, LAMP = 13;
bool lampIsOn = false, wasPressed = false;
unsigned long reportedAt = 0, pressedAt = 0;

byte checksum(const char *text) {
  byte sum = 0;
  while (*text) sum ^= *text++;
  return sum;
}

void send(const char *first, const char *second = "", const char *third = "") {
  char line[80];
  snprintf(line, sizeof line - 4, "%s %s %s", first, second, third);
  sprintf(line + strlen(line), "*%02X", checksum(line));
  Serial.println(line);
}

void report() {
  char number[16];
  send("= temperature", dtostrf(analogRead(A0) * 500.0 / 1024 - 50, 1, 1, number));
  send("= lamp", lampIsOn ? "1" : "0");
  reportedAt = millis();
}

void describe() {
  send("hello greenhouse");
  send("out temperature Temperature");
  send("event button Button");
  send("set lamp Light");
  send("action uptime");
  send("ready");
  report();
}

void obey(char *line) {
  char *star = strrchr(line, '*');
  if (!star || strlen(star) != 3) return;
  *star = 0;
  if (strtol(star + 1, NULL, 16) != checksum(line)) return;  // noise
  const char *verb = strtok(line, " "), *id = strtok(NULL, " "), *key = strtok(NULL, " "), *value = strtok(NULL, "");
  if (!verb) return;
  if (!strcmp(verb, "who")) return describe();
  if (!id) return;
  if (!strcmp(verb, "ping")) return send("ok", id);

  if (!strcmp(verb, "set") && value && !strcmp(key, "lamp")) {
    lampIsOn = atoi(value);
    digitalWrite(LAMP, lampIsOn);
    report();
    send("ok", id);
  } else if (!strcmp(verb, "call") && key && !strcmp(key, "uptime")) {
    char number[16];
    sprintf(number, "%lu", millis() / 1000);
    send("ok", id, number);
  } else {
    send("no", id, "unknown command");
  }
}

void listen() {
  static char line[64];
  static byte length = 0;
  while (Serial.available()) {
    char each = Serial.read();
    if (each == '\n') {
      line[length] = 0;
      length = 0;
      obey(line);
    } else if (length < sizeof line - 1) {
      line[length++] = each;
    }
  }
}

void setup() {
  pinMode(BUTTON, INPUT_PULLUP);
  pinMode(LAMP, OUTPUT);
  Serial.begin(115200);
  Serial.println();  // ends whatever noise came before
  describe();
}

void loop() {
  listen();
  if (millis() - reportedAt >= 1000) report();
  bool isPressed = digitalRead(BUTTON) == LOW;
  if (isPressed != wasPressed && millis() - pressedAt > 30) {  // a contact bounces
    wasPressed = isPressed;
    pressedAt = millis();
    if (isPressed) send("= button", "single");
  }
}
