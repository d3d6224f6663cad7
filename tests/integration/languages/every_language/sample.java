import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;

public class Main {
    public static void main(String[] args) throws Exception {
        System.out.print("Maß 東");
        switch (args[0]) {
            case "copy" -> {
                String text = Files.readString(Path.of("Größe 京.txt"));
                Files.writeString(Path.of("Maß 東.txt"), "Maß 東: " + text);
                for (int i = 1; i < args.length; i++) System.out.print("[" + args[i] + "]");
                System.out.println();
                System.out.print(new String(System.in.readAllBytes()));
                var moment = Instant.ofEpochSecond(1700000000).atZone(ZoneId.systemDefault());
                System.out.println(moment.format(DateTimeFormatter.ofPattern("HH:mm")));
            }
            case "fail" -> {
                System.err.println("kaputt 東");
                System.exit(3);
            }
            case "spin" -> {
                Files.createFile(Path.of("started"));
                while (true) {}
            }
            case "hoard" -> {
                byte[][] blocks = new byte[256][];
                for (int i = 0; i < blocks.length; i++) {
                    blocks[i] = new byte[8 << 20];
                    java.util.Arrays.fill(blocks[i], (byte) 1);
                }
                System.out.println(blocks.length);
            }
        }
    }
}
