import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Runs a marked query through a JDBC driver, then prints the connection's cipher. */
public final class Marked {
    private Marked() {}

    /** Takes a URL, a user, a password, a count, and the statement that asks for the cipher. */
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0], args[1], args[2]);
                PreparedStatement marked = connection.prepareStatement("SELECT c2 AS marked FROM jobs WHERE c1 = ?");
                Statement plain = connection.createStatement()) {
            for (int n = 0; n < Integer.parseInt(args[3]); n++) {
                marked.setInt(1, n % 100);
                marked.executeQuery().close();
            }
            ResultSet cipher = plain.executeQuery(args[4]);
            cipher.next();
            System.out.println(cipher.getString(2));
        }
    }
}
